// What the app sends, and so what the tasks look for.

import { createCipheriv } from "node:crypto";
import { crc32, deflateSync } from "node:zlib";

export const CAPTION = "The front view, with the lantern selected.";
export const SELECTION = { id: "lantern-7f3a", vertices: 48_213 };
export const BAKED = "Baked 12 light maps.";
export const DIMMED = "The lantern is at 40 percent.";

/** The call of `bake` goes on until this file is in the app's working folder. */
export const BAKE_ENDS = "bake-ends";

/** 100 kB in lines of 50 bytes. */
export const LOG = Array.from({ length: 2000 }, (_, index) => {
  const text = `exported part ${(index * 7919) % 10_007} of the scene`;
  return `${String(index + 1).padStart(4, "0")} ${text}`.padEnd(49, ".");
});

/** A PNG of a gradient with a fixed grain, as a renderer leaves it. 3000 by 2000 take 6 MB. */
export function picture(width, height) {
  const stride = 1 + 3 * width;
  const zeros = Buffer.alloc(16);
  const noise = createCipheriv("aes-128-ctr", zeros, zeros).update(Buffer.alloc(width * height));
  const rows = Buffer.alloc(stride * height);
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [at, grain] = [y * stride + 1 + 3 * x, noise[y * width + x] % 3];
      rows[at] = (200 * x) / width + grain;
      rows[at + 1] = (200 * y) / height + grain;
      rows[at + 2] = 120 + grain;
    }
  }
  const [bitDepth, rgb] = [8, 2];
  return Buffer.concat([
    Buffer.from("\x89PNG\r\n\x1a\n", "latin1"),
    chunk("IHDR", Buffer.concat([u32(width), u32(height), Buffer.of(bitDepth, rgb, 0, 0, 0)])),
    chunk("IDAT", deflateSync(rows, { level: 1 })),
    chunk("IEND", Buffer.of()),
  ]);
}

function chunk(type, bytes) {
  const body = Buffer.concat([Buffer.from(type), bytes]);
  return Buffer.concat([u32(bytes.length), body, u32(crc32(body))]);
}

function u32(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}
