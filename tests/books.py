"""Workbooks as people save them."""

from openpyxl import Workbook


def write_book(path, sheets, hidden=(), edit=None):
    """`sheets` has each one's rows. `edit` is given the last."""
    workbook = Workbook()
    workbook.remove(workbook.active)
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        sheet.sheet_state = "hidden" if title in hidden else "visible"
        for row in rows:
            sheet.append(row)
    if edit:
        edit(sheet)
    workbook.save(path)
    return path
