// Usage: browser.js CHROMIUM
// Reads a line of JSON for each step, [ACTION, ARGUMENT...], takes it as a user would, and answers
// with a line. Whatever the page logs, throws or asks for is an error.
"use strict";

const readline = require("node:readline");
const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

// A canvas cannot be asked what it shows, so this notes what is drawn on it.
function watchCanvases() {
  const { prototype } = CanvasRenderingContext2D;
  const { scale, fillRect, fillText } = prototype;
  prototype.scale = function (...args) {
    this.canvas.drawn = [];
    scale.apply(this, args);
  };
  prototype.fillRect = function (x, y, width, height) {
    this.canvas.drawn.push({ x, y, width, height, fill: this.fillStyle, alpha: this.globalAlpha });
    fillRect.call(this, x, y, width, height);
  };
  prototype.fillText = function (text, ...place) {
    const [left, middle] = place;
    const holds = ({ x, y, width, height }) =>
      left >= x && left < x + width && middle >= y && middle < y + height;
    Object.assign(this.canvas.drawn.findLast(holds) ?? {}, { label: text });
    fillText.call(this, text, ...place);
  };
}

// All rows, scrolling through a long table. A cell is its text, and the full number if it has one.
async function readTable(table) {
  const read = (row) =>
    Array.from(row.children, (cell) => {
      const exact = cell.querySelector("[title]")?.title;
      const text = (cell.querySelector(".with-place .name") ?? cell).textContent;
      return [text, exact && !isNaN(exact) ? Number(exact) : null];
    });
  if (table.rows) return Array.from(table.rows, read);
  const rows = [read(table.querySelector(".head"))];
  for (let top = 0; top < table.scrollHeight; top += table.clientHeight - 60) {
    table.scrollTop = top;
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
    for (const row of table.querySelectorAll("[aria-rowindex]"))
      rows[row.ariaRowIndex - 1] = read(row);
  }
  return rows;
}

// Milliseconds until the frame after the next event of this type has been painted.
function timeNext(type) {
  window.took = new Promise((done) => {
    const listener = ({ timeStamp }) =>
      requestAnimationFrame(() => setTimeout(() => done(performance.now() - timeStamp)));
    addEventListener(type, listener, { once: true, capture: true });
  });
}

async function main(executablePath) {
  const browser = await chromium.launch({ executablePath });
  let page;
  let errors = [];
  const pointIn = async (selector, x, y) => {
    await page.locator(selector).first().scrollIntoViewIfNeeded();
    const box = await page.locator(selector).first().boundingBox();
    return [box.x + x, box.y + y];
  };
  const actions = {
    async open(file, fragment, { width = 1280, height = 800, colorScheme, watch = true }) {
      await page?.close();
      page = await browser.newPage({ viewport: { width, height }, colorScheme, offline: true });
      page.setDefaultTimeout(30000);
      const url = String(pathToFileURL(file));
      page.on("pageerror", (error) => errors.push(error.stack));
      page.on("console", (message) => errors.push(message.text()));
      page.on("dialog", (dialog) => errors.push(dialog.message()) && dialog.dismiss());
      page.on("request", (request) => request.url().startsWith(url) || errors.push(request.url()));
      if (watch) await page.addInitScript(watchCanvases);
      await page.goto(`${url}#${fragment}`);
      await page.waitForSelector("main, body > .sheet");
      return page.evaluate(
        () =>
          new Promise((done) =>
            requestAnimationFrame(() => setTimeout(() => done(performance.now()))),
          ),
      );
    },
    async back() {
      await page.evaluate(
        () => new Promise((done) => (addEventListener("hashchange", () => done()), history.back())),
      );
    },
    async drag(selector, from, until) {
      await page.mouse.move(...(await pointIn(selector, from, 5)));
      await page.mouse.down();
      await page.mouse.move(...(await pointIn(selector, until, 5)), { steps: 3 });
      await page.mouse.up();
    },
    async timed(type, action, ...args) {
      await page.evaluate(timeNext, type);
      await actions[action](...args);
      return page.evaluate(() => window.took);
    },
    click: (selector) => page.locator(selector).first().click(),
    click_at: async (...place) => page.mouse.click(...(await pointIn(...place))),
    hover_at: async (...place) => page.mouse.move(...(await pointIn(...place))),
    press: (key) => page.keyboard.press(key),
    fill: (selector, text) => page.fill(selector, text),
    choose: (selector, label) => page.selectOption(selector, { label }),
    texts: (selector) => page.locator(selector).allTextContents(),
    table: (selector) => page.locator(selector).first().evaluate(readTable),
    drawn: (selector) => page.locator(selector).evaluateAll((all) => all.map(({ drawn }) => drawn)),
    evaluate: (expression) => page.evaluate(expression),
    screenshot: async (path) => void (await page.screenshot({ path })),
  };
  for await (const line of readline.createInterface({ input: process.stdin })) {
    const [action, ...args] = JSON.parse(line);
    const result = await actions[action](...args).catch((error) => errors.push(error.message));
    console.log(JSON.stringify({ result: result ?? null, errors }));
    errors = [];
  }
  await browser.close();
}

main(...process.argv.slice(2));
