// Drawing spectrograms: time runs to the right, pitch upwards, and louder is brighter.

import { el } from "./dom.js";

const RANGE_DB = 70; // from the darkest colour to the brightest
const LIVE_BRIGHTEST_DB = -20;
const PIXELS_PER_SECOND = 40;
const LIVE_BANDS = 64;

/** How much of the past a live spectrogram holds. */
export const LIVE_SECONDS = 21;

const COLOURS = [
  [11, 19, 30],
  [18, 44, 74],
  [20, 94, 116],
  [34, 160, 148],
  [150, 222, 160],
  [253, 250, 208],
];

/** 256 RGBA colours that blend through COLOURS. */
const PALETTE = Array.from({ length: 256 }, (_, index) => {
  const place = (index / 256) * (COLOURS.length - 1);
  const [low, high] = COLOURS.slice(Math.floor(place));
  return [...low.map((value, part) => value + (high[part] - value) * (place % 1)), 255];
});

/**
 * Paints `spectrogram` on `canvas`, one pixel for each value.
 * @param {HTMLCanvasElement} canvas
 * @param {Spectrogram} spectrogram
 * @param {number} [brightestDb] By default, the spectrogram's own peak.
 */
export function paint(canvas, { bands, levels }, brightestDb) {
  const decibels = Float32Array.from(atob(levels), (byte) => byte.charCodeAt(0) / 2 - 120);
  const darkest = (brightestDb ?? decibels.reduce((a, b) => Math.max(a, b), -50)) - RANGE_DB;
  const image = new ImageData(Math.max(1, decibels.length / bands), bands);
  decibels.forEach((value, index) => {
    const shade = Math.max(0, Math.min(255, Math.round((255 * (value - darkest)) / RANGE_DB)));
    const row = bands - 1 - (index % bands);
    image.data.set(PALETTE[shade], 4 * (row * image.width + Math.floor(index / bands)));
  });
  canvas.width = image.width;
  canvas.height = image.height;
  canvas.getContext("2d")?.putImageData(image, 0, 0);
  return canvas;
}

const scratch = el("canvas");

/** A source's last LIVE_SECONDS. The canvas's right edge is `end` seconds into the source. */
export class ScrollingSpectrogram {
  canvas = el("canvas", { width: LIVE_SECONDS * PIXELS_PER_SECOND, height: LIVE_BANDS });
  end = 0;

  /** @param {Spectrogram & {end: number}} part Columns that were lost before it stay dark. */
  add(part) {
    const { width, height } = this.canvas;
    const context = /** @type {CanvasRenderingContext2D} */ (this.canvas.getContext("2d"));
    const pixels = (/** @type {number} */ seconds) => Math.round(seconds * PIXELS_PER_SECOND);
    const restarted = part.end < this.end;
    const shift = restarted ? width : pixels(part.end) - pixels(this.end);
    const fresh = pixels(part.end) - pixels(part.end - part.seconds);
    context.globalCompositeOperation = "copy";
    context.drawImage(this.canvas, -Math.min(shift, width - 1), 0);
    context.globalCompositeOperation = "source-over";
    context.drawImage(paint(scratch, part, LIVE_BRIGHTEST_DB), width - fresh, 0, fresh, height);
    this.end = part.end;
  }
}
