// Schemas, arguments and results, in cultures that have their own rules for numbers and for lower case.

import assert from "node:assert/strict";

import { RawClient } from "../support/js/raw-client.mjs";
import { eventually, test } from "../support/js/wait.mjs";
import { World } from "../support/js/world.mjs";
import { NET_8, RUNTIMES } from "./runtimes.mjs";
import { Studio, failure } from "./studio.mjs";

const orNull = (schema) => ({ anyOf: [schema, { type: "null" }] });
const COLOR = { type: "string", enum: ["Red", "IndigoBlue"] };
const text = (words) => ({ type: "text", text: words });

const TEXTS = {
  when: "2027-01-02T03:04:05.5Z",
  there: "2027-01-02T03:04:05+05:30",
  length: "PT1M30.5S",
  id: "0f8fad5b-d9cb-469f-a165-70867728950e",
  link: "../a%20b",
  letter: "İ",
  data: "AQID",
};

const COLLECTIONS = {
  array: [1, null],
  list: [{ title: "Cube", size: 0.25, color: "IndigoBlue" }],
  set: ["Red"],
  map: { "-3": ["a"] },
  tree: { id: 1, children: [{ id: 2, children: [], note: "leaf" }], note: null },
  vector: { x: 0.1, y: -2 },
  pair: { left: 1, right: 2 },
  any: { z: [1.5, true, null], a: "b" },
};

const SHAPES = { point: { x: 1, y: 2 }, arrow: { x: 3, y: 4 }, part: { name: "a" } };

async function checkSchemas(session) {
  const tools = new Map((await session.client.listTools()).tools.map((it) => [it.name, it]));
  assert.deepEqual(tools.get("find_items_in_pdf"), {
    name: "find_items_in_pdf",
    description: "Finds objects by name.",
    annotations: { readOnlyHint: true },
    inputSchema: {
      type: "object",
      properties: {
        name: { type: "string", description: "A part of it." },
        limit: { type: "integer", minimum: 1, default: 10 },
        color: { ...COLOR, default: "IndigoBlue" },
        layer: orNull({ type: "string" }),
      },
      required: ["name"],
      additionalProperties: false,
    },
  });
  const { properties, required, $defs } = tools.get("collections").inputSchema;
  assert.deepEqual(required, ["array", "list", "set", "map", "tree", "vector", "pair"]);
  assert.deepEqual(properties.list.items.properties, {
    title: { type: "string" },
    size: { type: "number", description: "In metres.", default: 1.5 },
    color: orNull(COLOR),
  });
  assert.deepEqual(properties.pair.required, ["left", "right"]);
  assert.deepEqual(Object.keys($defs.Node.properties), ["id", "children", "note"]);
  assert.deepEqual($defs.Node.properties.children.items, { $ref: "#/$defs/Node" });
  assert.deepEqual(tools.get("count").inputSchema.properties, {});
  assert.deepEqual(tools.get("write").annotations, { readOnlyHint: false, destructiveHint: false });
  assert.deepEqual(tools.get("typed").outputSchema.required, ["title", "size", "color"]);
  assert(tools.has("write_later"));
}

async function checkArguments(session) {
  const value = async (name, input) => JSON.parse(await session.text(name, input));
  const found = await value("find_items_in_pdf", { name: "ı" });
  assert.deepEqual(found, ["ı", "10", "IndigoBlue", "none"]);
  assert.deepEqual(await value("texts", TEXTS), TEXTS);
  const list = [...COLLECTIONS.list, { title: "added", size: 1.5, color: null }];
  assert.deepEqual(await value("collections", COLLECTIONS), { ...COLLECTIONS, list });
  const day = await value("texts", { ...TEXTS, when: "2027-01-02" });
  assert.equal(day.when, "2027-01-02T00:00:00");
  const shown = { ...SHAPES, arrow: { x: 3, y: 4, magnitude: 5 }, part: { name: "a!" } };
  assert.deepEqual(await value("shapes", SHAPES), { ...shown, sides: ["Right"], rest: [] });
  for (const sides of [[], ["Left", "Right"]]) {
    const { arrow } = await value("shapes", { ...SHAPES, arrow: { x: 0.1, y: 0.7 } });
    const given = { arrow, sides, rest: [1, 2] };
    assert.deepEqual(await value("shapes", { ...SHAPES, ...given }), { ...shown, ...given });
  }
  const odd = 'a"\\/\b\f\n\r\t\0é\u2028😀';
  assert.equal(await session.text("echo", { text: odd }), odd);

  for (const [name, input, words] of [
    ["find_items_in_pdf", { name: "a", limit: 0 }, /minimum of 1/],
    ["find_items_in_pdf", { name: "a", colour: "Red" }, /colour/],
    ["numbers", { small: 256 }, /did not run: in "small", 256 is not an integer from 0 to 255/],
    ["numbers", { single: 1e39 }, /in "single", .* is not a number from/],
    ["texts", { ...TEXTS, when: "02.01.2027" }, /"when"/],
    ["texts", { ...TEXTS, letter: "ab" }, /ab is not a single character/],
    ["texts", { ...TEXTS, when: "2024" }, /2024 is not a date and time such as/],
    ["texts", { ...TEXTS, when: "10:00:00" }, /is not a date and time/],
    ["texts", { ...TEXTS, there: "10:00:00Z" }, /is not a date and time/],
    ["texts", { ...TEXTS, there: "2027-01-02T03:04:05" }, /with an offset/],
    ["texts", { ...TEXTS, length: "P1M" }, /is not a duration in days/],
    ["shapes", { ...SHAPES, point: {} }, /point\/x/],
    ["shapes", { ...SHAPES, sides: ["Up"] }, /sides/],
    ["shapes", { ...SHAPES, arrow: { x: 1, y: 0, magnitude: 5 } }, /"magnitude" cannot be set; leave it out/],
    ["collections", { ...COLLECTIONS, map: { x: [] } }, /in "map", x is not an integer/],
  ]) {
    assert.match(await failure(session, name, input), words);
  }
}

/** Checks long numbers through a raw client, since JavaScript's own numbers would lose their digits. */
async function checkDigits(world) {
  const client = new RawClient(world, "2025-11-25", world.external());
  await client.open();
  const given = `{"small":2e2,"large":-9223372036854775808,"huge":18446744073709551615,"single":0.1,
    "real":0.84551240822557006,"money":1234567890123456789.50}`.replace(/\s/g, "");
  client.write(
    `{"jsonrpc":"2.0","id":9,"method":"tools/call","params":{"name":"numbers","arguments":${given}}}`,
  );
  const digits = (await client.reply(9)).result.content[0].text.slice(1, -1).split(",");
  assert.equal(Number(digits.splice(4, 1)[0]), Number("0.84551240822557006"));
  const whole = ["200", "-9223372036854775808", "18446744073709551615"];
  assert.deepEqual(digits, [...whole, "0.1", "1234567890123456789.50"]);
}

for (const runtime of RUNTIMES) {
  for (const [culture, small] of [
    ["de-DE", "i"],
    ["tr-TR", "ı"],
  ]) {
    test(`${runtime.name} in ${culture}: signatures give schemas, and values survive`, async (t) => {
      const studio = await Studio.start(t, runtime, { culture });
      assert.deepEqual([studio.ready.half, studio.ready.small], ["0,5", small.codePointAt(0)]);
      const session = await studio.connect();
      await checkSchemas(session);
      await checkArguments(session);
      await checkDigits(studio.world);
      const { state, tool } = await studio.next("started");
      assert.deepEqual([state, tool], ["Waiting", "find_items_in_pdf"]);
    });
  }

  test(`${runtime.name}: each kind of result`, async (t) => {
    const session = await (await Studio.start(t, runtime)).connect();
    const give = (what) => session.call("give", { what });
    const file = { uri: "file:///a.stl", mimeType: "model/stl", blob: "AQ==" };
    const sound = { type: "audio", data: "AQ==", mimeType: "audio/wav" };
    for (const [what, content] of Object.entries({
      nothing: [],
      picture: [{ type: "image", data: "AQID", mimeType: "image/png" }],
      caption: [text("Front"), sound, text('{"width":2}')],
      inside: [text('{"view":"(attachment 1 below)"}'), { type: "resource", resource: file }],
      whole: [text('{"count":1}')],
      refusal: [text("No.")],
      half: [text("a\ufffd")],
      tuple: [text('{"item1":1,"item2":0}')],
    })) {
      const result = await give(what);
      assert.deepEqual(result.content, content);
      assert.equal(result.isError ?? false, what === "refusal");
    }
    const { structuredContent, _meta } = await give("whole");
    assert.deepEqual([structuredContent, _meta.trace], [{ count: 1 }, "a"]);

    const typed = (await session.call("typed")).structuredContent;
    assert.deepEqual(typed, { title: "Cube", size: 1.5, color: null });
    const listed = (await session.call("typed_list")).structuredContent;
    assert.deepEqual(listed, { result: [{ id: 0, children: [], note: null }] });
    assert.match(await failure(session, "typed", { isWrong: true }), /output schema/);
    const stamp = { when: "2024-01-02T03:04:05", took: "PT1.5S", link: "file:///a b", sides: [] };
    assert.deepEqual((await session.call("stamped")).structuredContent, stamp);
    assert.deepEqual((await session.call("no_name")).structuredContent, { result: null });
    assert.match(await failure(session, "no_stamp"), /ran.*output schema/);
    assert.equal(await session.text("sequences"), '[[1],[2,4],[3,2,1],[1],{"Red":1}]');
  });

  test(`${runtime.name}: a lazy sequence runs once, wherever it is in a result`, async (t) => {
    const session = await (await Studio.start(t, runtime)).connect();
    const drain = (where) => session.call("drain", { where });
    assert.deepEqual((await drain("beside")).content, [text("[1,2,3]"), text("end")]);
    const inside = text('[{"items":[1,2,3],"note":"(attachment 1 below)"}]');
    assert.deepEqual((await drain("inside")).content, [inside, text("end")]);
    const { content, structuredContent } = await drain("error");
    assert.deepEqual(content, [text('{"items":[1,2,3]}')]);
    assert.deepEqual(structuredContent, { items: [1, 2, 3] });
  });

  test(`${runtime.name}: a tool that goes wrong fails only its own call`, async (t) => {
    const studio = await Studio.start(t, runtime, { loop: "run-on" });
    const session = await studio.connect();
    for (const [what, words] of Object.entries({
      throw: /^InvalidOperationException: broken$/,
      words: /^Select something first\.$/,
      nan: /give ran, but its result cannot be sent: the value at box\.width is NaN/,
      cycle: /the value at children.* has a cycle/,
      task: /the value at count is a task that was not awaited/,
      bytes: /return Content\.Image/,
      stream: /is a MemoryStream/,
      getter: /^give ran, but .* at size throws InvalidOperationException: no size\.$/,
      keys: /the value at rooms has keys of the type Node/,
      twins: /has the key 1 twice/,
      group: /is a Group, which has both items and members such as name/,
      grouping: /has both items and members such as key/,
      endless: /it has more than \d+ characters/,
    })) {
      assert.match(await failure(session, "give", { what }), words);
    }
    assert.match((await studio.next("failed", (it) => /broken/.test(it.message))).stackTrace, /Give/);
    assert.match((await studio.next("failed", (it) => /no size/.test(it.message))).stackTrace, /Size/);
    assert.equal(await failure(session, "throw_later"), "InvalidOperationException: broken later");
    assert.match(await failure(session, "unstarted"), /never started/);
    assert.equal(await session.text("stray"), "returned");
    await studio.next("failed", (it) => /did not await.*stray/.test(it.message));

    let words;
    const dropped = failure(session, "dropped").then((it) => (words = it));
    await studio.next("dropped");
    assert.equal(await session.text("echo", { text: "alive" }), "alive");
    await eventually("the task is collected", async () => (await studio.do("collect")) ?? words);
    assert.match(await dropped, /the app dropped the task/);
    session.assertUndisturbed();
  });

  test(`${runtime.name}: a mistake is an error at once, which names its cause`, async (t) => {
    const errors = (await new World(t).startApp(runtime.app("Studio", "refusals"))).ready.data;
    const expected = {
      stream: /bad cannot be added: in the parameter source, the type Stream has no schema/,
      member: /in the parameter holders, in the member callback, the type Action/,
      interface: /the parameter shape, .* one public constructor/,
      grid: /the parameter grid/,
      queue: /the parameter jobs, .* use an array/,
      keys: /the parameter counts/,
      getOnly: /the parameter bag, the member items of Bag cannot be set; give it a public setter/,
      frozen: /the member size of Frozen cannot be set/,
      streamResult: /the member data of an item of its result is a MemoryStream/,
      gridResult: /its result is a Int32\[,\]/,
      bytesResult: /return Content\.Image/,
      keysResult: /its result has keys of the type Arrow/,
      groupResult: /its result is a Group, which has both items and members/,
      untyped: /find cannot be added: the type Object has no schema/,
      coroutine: /its result is a coroutine .* return a Task/,
      ...(runtime === NET_8 && { asyncSequence: /an async sequence, which nothing would run/ }),
      out: /the parameter count/,
      progress: /the parameter progress must be an IProgress of/,
      keywords: /the parameter size, \[Schema\] needs a JSON object/,
      ...(runtime === NET_8 && { range: /the parameter size, RangeAttribute would not be checked/ }),
      asyncVoid: /async void .* return a Task/,
      name: /must be 1 to 128 of/,
      none: /Object has no method with \[Tool\]/,
      instance: /Move is not static/,
      overloads: /two methods for move/,
      template: /has the variable 'id'/,
      app: /No Name/,
      time: /queueTimeout.* above 0/,
      context: /no SynchronizationContext.* call Poll/,
      closed: /^GANGWAY_CLOSED/,
    };
    assert.deepEqual(Object.keys(errors), Object.keys(expected));
    for (const [name, words] of Object.entries(expected)) assert.match(errors[name], words);
  });
}

test("a day and a time of day are read exactly", async (t) => {
  const session = await (await Studio.start(t, NET_8)).connect();
  const day = "2024-01-31";
  for (const time of ["09:30", "09:30:00", "09:30:00.0000000"]) {
    assert.equal(await session.text("clock", { day, time }), `{"day":"${day}","time":"09:30:00.0000000"}`);
  }
  assert.match(await failure(session, "clock", { day, time: "09:30:00Z" }), /such as 09:30:00/);
});

test("the trees of Newtonsoft's library and of System.Text.Json are JSON", async (t) => {
  const session = await (await Studio.start(t, NET_8)).connect();
  for (const json of ['{"Name":"a","sizes":[1.5,null]}', '"text"']) {
    assert.equal(await session.text("trees", { json }), `[${json},${json},${json}]`);
  }
});
