"use strict";
// Reads what packing.py wrote.
const packed = JSON.parse(document.getElementById("viewer-data").textContent);

async function inflate(blob) {
  const bytes = Uint8Array.from(atob(packed.blobs[blob]), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

const inflateText = async (blob) => new TextDecoder().decode(await inflate(blob));

function fromHalf(bits) {
  const exponent = (bits >> 10) & 31, fraction = (bits & 1023) / 1024;
  if (exponent === 31) return NaN;
  return (bits >> 15 ? -1 : 1) * (exponent ? (1 + fraction) * 2 ** (exponent - 15) : fraction * 2 ** -14);
}

// Values [x, y, z] on cubic voxels. Points are in mm.
class Block {
  static async of(form) {
    if (!form) return null;
    const bytes = await inflate(form.blob), size = bytes.length / form.bytes;
    const values = new Float32Array(size);
    for (let k = 0; k < size; k++) {
      values[k] = form.scale * (form.bytes === 1 ? bytes[k] : fromHalf((bytes[k] << 8) | bytes[size + k]));
    }
    return Object.assign(new Block(), form, { values });
  }

  centre(axis, index) { return this.origin[axis] + this.voxel * (index + 0.5); }

  centres(axis) { return Array.from({ length: this.shape[axis] }, (_, k) => this.centre(axis, k)); }

  index(axis, mm) { return Math.floor((mm - this.origin[axis]) / this.voxel + 1e-6); }

  ends(axis) { return [this.origin[axis], this.origin[axis] + this.voxel * this.shape[axis]]; }

  indices(flat) {
    const [, ny, nz] = this.shape;
    return [Math.floor(flat / (ny * nz)), Math.floor(flat / nz) % ny, flat % nz];
  }

  // NaN outside the grid.
  get([i, j, k]) {
    const [nx, ny, nz] = this.shape;
    return i < 0 || j < 0 || k < 0 || i >= nx || j >= ny || k >= nz ? NaN : this.values[(i * ny + j) * nz + k];
  }

  at(point) { return this.get(point.map((mm, axis) => this.index(axis, mm))); }

  // The centre of the voxel that is nearest to a point.
  nearest(point) {
    return point.map((mm, axis) => this.centre(axis, Math.min(Math.max(this.index(axis, mm), 0), this.shape[axis] - 1)));
  }

  brightest() {
    const best = this.values.reduce((a, value, k, all) => (value > all[a] || Number.isNaN(all[a]) ? k : a), 0);
    return this.indices(best).map((index, axis) => this.centre(axis, index));
  }

  // The slice through a point, as rows up of values across.
  cut(point, across, up) {
    const index = point.map((mm, axis) => this.index(axis, mm));
    return Array.from({ length: this.shape[up] }, (_, row) =>
      Array.from({ length: this.shape[across] }, (_, column) => {
        index[up] = row;
        index[across] = column;
        return this.get(index);
      }));
  }
}

async function unpackCase(form) {
  return {
    ...form,
    labels: await Block.of(form.labels),
    fill: await Block.of(form.fill),
    scan: await Block.of(form.scan),
    regions: await Promise.all(form.regions.map(Block.of)),
    optodes: JSON.parse(await inflateText(form.optodes)),
    images: await Promise.all(form.images.map(async (image) => (
      { ...image, values: await Block.of(image.values), sd: await Block.of(image.sd) }))),
  };
}
