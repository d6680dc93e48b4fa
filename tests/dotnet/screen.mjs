// An X server in memory, whose pixels a test can read and click on.

import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import zlib from "node:zlib";

import { eventually } from "../support/js/wait.mjs";

export class Screen {
  /** Starts Xvfb in a world. Give `env` to each app that is to show there. */
  static async start(world, width = 640, height = 480) {
    const args = ["-displayfd", "1", "-nolisten", "tcp", "-screen", "0", `${width}x${height}x24`, "-dpi", "96", "-nocursor"];
    // Without -noreset, Xvfb restarts when its last client leaves, and refuses connections meanwhile.
    const server = world.start({ command: "Xvfb", args: [...args, "-noreset", "-fbdir", world.folder] });
    // A server that is killed leaves its socket behind.
    world.cleanups.push(() => server.quit());
    await eventually("Xvfb has chosen a display", () => server.lines.length);
    const env = { DISPLAY: `:${server.lines[0]}` };
    return Object.assign(new Screen(), { env, width, height, file: path.join(world.folder, "Xvfb_screen0") });
  }

  /** The middle of the area that has a colour such as 0xff0000, if at least 200 pixels have it. */
  find(colour) {
    const pixels = this.#pixels();
    let [count, x, y] = [0, 0, 0];
    for (let at = 0; at < this.width * this.height; at++) {
      if (pixels.readUIntLE(4 * at, 3) !== colour) continue;
      [count, x, y] = [count + 1, x + (at % this.width), y + Math.floor(at / this.width)];
    }
    return count < 200 ? undefined : { x: Math.round(x / count), y: Math.round(y / count) };
  }

  /** Waits until an area has this colour, and clicks in its middle. */
  async click(colour) {
    const { x, y } = await eventually(`#${colour.toString(16)} shows`, () => this.find(colour));
    // The pointer leaves again, since a button under it has another colour.
    const words = ["mousemove", x, y, "click", 1, "mousemove", this.width, this.height];
    execFileSync("xdotool", words.map(String), { env: { PATH: process.env.PATH, ...this.env } });
  }

  savePng(file) {
    const [pixels, row] = [this.#pixels(), 1 + 3 * this.width];
    const rows = Buffer.alloc(row * this.height);
    for (let at = 0; at < this.width * this.height; at++) {
      rows.writeUIntBE(pixels.readUIntLE(4 * at, 3), 1 + Math.floor(at / this.width) + 3 * at, 3);
    }
    const header = Buffer.concat([number(this.width), number(this.height), Buffer.from([8, 2, 0, 0, 0])]);
    const chunks = [chunk("IHDR", header), chunk("IDAT", zlib.deflateSync(rows)), chunk("IEND", Buffer.alloc(0))];
    fs.writeFileSync(file, Buffer.concat([Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), ...chunks]));
  }

  /** The screen's pixels. Xvfb keeps them at the end of a file, with four bytes for each. */
  #pixels() {
    return fs.readFileSync(this.file).subarray(-4 * this.width * this.height);
  }
}

function number(value) {
  const bytes = Buffer.alloc(4);
  bytes.writeUInt32BE(value);
  return bytes;
}

function chunk(kind, data) {
  const body = Buffer.concat([Buffer.from(kind), data]);
  return Buffer.concat([number(data.length), body, number(zlib.crc32(body))]);
}
