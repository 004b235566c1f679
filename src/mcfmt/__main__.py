from mcfmt.cli import main

main()
