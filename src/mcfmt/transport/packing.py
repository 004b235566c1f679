"""Translate a scene in millimetres into the kernel's flat arrays in voxel units."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from mcfmt import memory
from mcfmt.digest import digest_of
from mcfmt.errors import InputError, concerning
from mcfmt.scene.grid import Grid
from mcfmt.scene.medium import SPEED_OF_LIGHT
from mcfmt.scene.optodes import Detector, Optode, names_of
from mcfmt.scene.region import with_tissue
from mcfmt.scene.sensors import Gates, Sensor, checked_frequencies
from mcfmt.scene.surface.cells import Surface
from mcfmt.scene.surface.incidence import BeamGates
from mcfmt.scene.surface.normals import faces_of
from mcfmt.scene.vectors import Floats
from mcfmt.scene.volume import BYTES_A_VOXEL, LARGEST_LABEL, Volume
from mcfmt.transport.binning import Binning
from mcfmt.transport.boxes import NO_BOXES, Partition, block_side, partition
from mcfmt.transport.condensed import EXACT_FOR, two_angles
from mcfmt.transport.importance import AttenuationMap
from mcfmt.transport.kernel import records
from mcfmt.transport.kernel.layout import TallyLayout
from mcfmt.transport.kernel.maths import HUGE, LARGEST_DECAY
from mcfmt.transport.optodes import apertures_of, pattern_of

# Even with roulette off, weights must stay clear of float32's slow denormal range.
_SMALLEST_WEIGHT = 1e-25
_ROULETTE_ODDS = 10
_BYTES_A_SLOT = 80  # running sums, and the results made from them
_LEAST_BOX = 3  # voxels; boxes of two cost as much as they save
MOST_SENSORS = 32  # one bit each
# Without gates, modulated light is dropped after so many ns. Float32 then holds its time to 10 fs.
_LONGEST_LIFE = 50.0


@dataclass(frozen=True, eq=False)
class Domain:
    """A volume with what is tallied in it, packed once for any number of runs."""

    volume: Volume
    region: Grid
    gates: Gates | None
    sensors: tuple[Sensor, ...]
    binning: Binning
    tissue: Floats
    zones: tuple[tuple[int, int], ...]  # for each of the kernel's labels: label, and sensor bits
    sensor_volumes: Floats  # mm³; NaN for a detector
    labels: NDArray[np.uint8]
    surface: Surface | None  # where escaping light is tallied
    frequencies: tuple[float, ...] = ()

    @classmethod
    def of(
        cls,
        volume: Volume,
        region: Grid | None = None,
        gates: Gates | None = None,
        sensors: Sequence[Sensor] = (),
        *,
        exits: bool = False,
        frequencies: Sequence[float] = (),
    ) -> "Domain":
        frequencies = checked_frequencies(frequencies)
        region, count = region or volume.grid, gates.count if gates else 1
        surface = Surface.of(volume) if exits else None
        most_slots = int(_layout(region.size, gates, surface, frequencies=len(frequencies)).size)
        memory.require(
            _BYTES_A_SLOT * most_slots + BYTES_A_VOXEL * volume.grid.size,
            f"a tally of {region.size:,} voxels in {count:,} gates",
            "use a smaller region, more binning or fewer gates",
        )
        binning = Binning.of(volume.labels, volume.grid, region)
        tissue = with_tissue(binning.counts * volume.grid.voxel**3)
        labels, zones, volumes = _zones(volume, sensors, count)
        padded = np.pad(labels, 1).ravel()
        return cls(
            volume,
            region,
            gates,
            tuple(sensors),
            binning,
            tissue,
            zones,
            volumes,
            padded,
            surface,
            frequencies,
        )

    def layout(self, detectors: int = 0, marks: int = 0) -> TallyLayout:
        counts = {"detectors": detectors, "sensors": len(self.sensors), "marks": marks}
        counts["frequencies"] = len(self.frequencies)
        return _layout(len(self.binning.filled), self.gates, self.surface, **counts)

    def fluence(self, per_photon: Floats, wave: int | None = None) -> NDArray:
        """From a value for each slot. Only several gates get an axis, the last."""
        tracks, filled = self.layout().bins(per_photon, wave), self.binning.filled
        values = np.zeros((self.region.size, tracks.shape[1]), "f4" if wave is None else "c8")
        values[filled] = tracks * self._fluence_per_track[:, None]
        return values.reshape(self.region.shape + tracks.shape[1:] * (tracks.shape[1] > 1))

    @cached_property
    def _fluence_per_track(self) -> Floats:
        return self.volume.grid.voxel / self.tissue.ravel()[self.binning.filled]

    @cached_property
    def _exit_slots(self) -> NDArray[np.int32]:
        return self._new_slots()

    @cached_property
    def _all_slots(self) -> NDArray[np.int32]:
        slots = self._new_slots()
        self.binning.assign(self.volume.labels, self.layout().bin_slots(), self._padded(slots))
        return slots

    def _new_slots(self) -> NDArray[np.int32]:
        slots = np.zeros(len(self.labels), np.int32)
        if self.surface:
            slots[self.surface.cells] = self.layout().exit_slots()
        return slots

    def _padded(self, flat: NDArray) -> NDArray:
        return flat.reshape(np.add(self.volume.grid.shape, 2))

    @cached_property
    def partition(self) -> Partition:
        return partition(self._padded(self.labels), self.binning, self.layout().bin_slots())

    @cached_property
    def facets(self) -> tuple[NDArray[np.void], NDArray[np.void]]:
        """As `World` holds them."""
        faces = faces_of(self.volume).curved()
        cells, rows = np.unique(faces.cells, return_inverse=True)
        facets = np.zeros(len(self.labels) // 32 + 1 if len(cells) else 0, records.FACETS)
        facets["bits"] = np.bincount(cells // 32, 2.0 ** (cells % 32), len(facets))
        counts = np.bincount(cells // 32, minlength=len(facets))
        facets["before"] = np.cumsum(counts) - counts
        planes = np.zeros((len(cells) + 1, 3, 4), np.float32)
        planes[rows + 1, faces.axes] = np.column_stack([faces.normals, faces.heights])
        return facets, planes.ravel().view(records.PLANE)

    @cached_property
    def attenuation(self) -> AttenuationMap:
        return AttenuationMap.of(self.volume, self.binning.along)

    @cached_property
    def digest(self) -> str:
        """A sensor counts by the voxels that it covers, whatever shape chose them."""
        covered = [None if s.detector else s.voxels(self.volume) for s in self.sensors]
        # Where no face is curved, both kinds of surface are the same.
        volume = self.volume
        body = [volume.labels, volume.media, volume.grid, volume.n_outside]
        body += [volume._shapes] if len(self.facets[0]) else []
        return digest_of(
            body, self.region, self.gates, covered, bool(self.surface), *self.frequencies
        )

    def world(
        self,
        emitter: Optode,
        detectors: Sequence[Detector],
        *,
        stream: np.uint64,
        roulette: float,
        fresnel: bool,
        condensed: bool = False,
    ) -> records.World:
        grid = self.volume.grid
        gates = self.gates or (Gates(_LONGEST_LIFE) if self.frequencies else None)
        nx, ny, nz = (np.int32(size) for size in grid.shape)
        stride_x, stride_y, _ = self._padded(self.labels).strides
        count, first_gate, first_life, width = 1, 0, math.inf, math.inf
        if gates:
            count, width = gates.count, gates.width
            first_gate = min(max(math.floor(-gates.start / width), -1), count - 1)
            first_life = gates.start + (first_gate + 1) * width
        opening = gates.start + gates.gap / SPEED_OF_LIGHT if isinstance(gates, BeamGates) else 0
        steps = np.diff(self.frequencies, prepend=0) / 1000 * grid.voxel / SPEED_OF_LIGHT

        def as_path(time: float) -> np.float32:
            return np.float32(min(time * SPEED_OF_LIGHT / grid.voxel, float(HUGE)))

        boxes = self.partition.boxes if block_side(self.binning) >= _LEAST_BOX else NO_BOXES
        roulette = max(roulette, _SMALLEST_WEIGHT)
        return records.World(
            labels=self.labels,
            slots=self._exit_slots if len(boxes.table) else self._all_slots,
            levels=np.zeros(0, np.uint8),
            boxes=boxes,
            facets=self.facets[0],
            planes=self.facets[1],
            media=_media(self.volume, self.zones, emitter),
            apertures=apertures_of(self.volume, (emitter, *detectors)),
            pattern=pattern_of(emitter),
            sensors=np.array([_sensor(s, detectors) for s in self.sensors], records.SENSOR),
            sensed=np.zeros((0, 0), np.float32),
            branches=np.zeros((0, 0), records.FORK),
            steps=steps.astype(np.float32),
            numbers=np.zeros(0, np.uint64),
            shape=(nx, ny, nz),
            stride_x=np.int32(stride_x),
            stride_y=np.int32(stride_y),
            by_stride_x=records.Divisor.of(stride_x),
            by_stride_y=records.Divisor.of(stride_y),
            layout=self.layout(len(detectors)),
            first_number=np.int64(0),
            first_gate=np.int32(first_gate),
            first_life=as_path(first_life),
            gate_width=as_path(width),
            first_close=as_path(gates.start + width if gates else width),
            timed_approach=isinstance(gates, BeamGates),
            opening=as_path(opening),
            roulette_below=np.float32(roulette),
            survivor=np.float32(_ROULETTE_ODDS * roulette),
            split_above=HUGE,
            exact_for=np.float32(EXACT_FOR) if condensed else HUGE,
            fresnel=bool(fresnel),
            stream=stream,
        )


def _layout(bins: int, gates: Gates | None, surface: Surface | None, **counts: int) -> TallyLayout:
    exits = len(surface.cells) if surface else 0
    return TallyLayout.of(bins=bins, gates=gates.count if gates else 1, exits=exits, **counts)


def _zones(
    volume: Volume, sensors: Sequence[Sensor], gates: int
) -> tuple[NDArray[np.uint8], tuple[tuple[int, int], ...], Floats]:
    """Relabel the voxels under each sensor, so that a label stands for a medium and its sensors."""
    if len(sensors) > MOST_SENSORS:
        raise InputError(f"there are {len(sensors)} sensors; give at most {MOST_SENSORS}")
    labels, zones = volume.labels, [(label, 0) for label in range(max(volume.media) + 1)]
    volumes = np.full(len(sensors), np.nan)
    for bit, sensor in enumerate(sensors):
        with concerning(f"sensor {bit + 1}"):
            if sensor.gate is not None and sensor.gate >= gates:
                raise InputError(f"gate is {sensor.gate}; give one from 0 to {gates - 1}")
            if sensor.detector is not None:
                continue
            covered = sensor.voxels(volume)
            old, which = np.unique(labels[covered], return_inverse=True)
            if len(zones) + len(old) > LARGEST_LABEL + 1:
                raise InputError("tissues and their parts under sensors exceed 255; use fewer")
        labels = labels.copy()
        labels[covered] = len(zones) + which
        zones += [(zones[k][0], zones[k][1] | 1 << bit) for k in old]
        volumes[bit] = covered.sum() * volume.grid.voxel**3
    return labels, tuple(zones), volumes


def _sensor(sensor: Sensor, detectors: Sequence[Detector]) -> tuple[int, int]:
    gate = records.ANY if sensor.gate is None else sensor.gate
    if sensor.detector is None:
        return records.ANY, gate
    if sensor.detector not in (names := names_of(detectors)):
        raise InputError(f"a sensor reads detector {sensor.detector!r}; add it to detectors")
    return names.index(sensor.detector), gate


def _reciprocal(value: float) -> float:
    return 1 / max(value, 1 / float(HUGE))


def _media(volume: Volume, zones: Sequence[tuple[int, int]], emitter: Optode) -> NDArray[np.void]:
    table = np.zeros(len(zones), records.MEDIUM)
    table["n"] = volume.n_outside
    for row, (label, sensors) in enumerate(zones):
        if (medium := volume.media.get(label)) is None:
            continue
        mua, mus = medium.mua * volume.grid.voxel, medium.mus * volume.grid.voxel
        gain = emitter.gain(medium.n, volume.n_outside)
        longest_step = LARGEST_DECAY * _reciprocal(mua)
        exact = mua, _reciprocal(mus), medium.g, longest_step, gain, medium.n
        condensed = _reciprocal(mus), 0.0, 1.0, 1.0, 0.0
        if angles := two_angles(medium):
            condensed = _reciprocal(mus * angles.events), *angles[1:], 1 - medium.g
        table[row] = *exact, *condensed, sensors
    return table
