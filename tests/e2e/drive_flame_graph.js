// Usage: drive_flame_graph.js CHROMIUM SVG STEP...
// Takes each step as a user would, and prints what was on the page at first and after each.
"use strict";

const { pathToFileURL } = require("node:url");
const { chromium } = require("playwright-core");

function look() {
  const groups = Array.from(document.querySelectorAll("#frames > g"));
  const whole = groups[0].querySelector("rect").getBoundingClientRect().width;
  const frames = {};
  for (const group of groups.slice(1)) {
    const [title, box, label] = group.children;
    const { width } = box.getBoundingClientRect();
    if (!width) continue;
    frames[title.textContent.split("\n")[0]] = {
      share: width / whole,
      fill: getComputedStyle(box).fill,
      outline: getComputedStyle(box).stroke,
      label: label.textContent,
      overflows: label.getBoundingClientRect().width > width,
    };
  }
  const text = (id) => document.getElementById(id).textContent;
  const isInSight = (element) => {
    const { x, y, height } = element.getBoundingClientRect();
    return element.parentNode.contains(document.elementFromPoint(x + 2, y + height / 2));
  };
  const inSight = {
    root: isInSight(groups[0].querySelector("rect")),
    search: isInSight(document.getElementById("search")),
  };
  return { frames, inSight, found: text("found"), details: text("details") };
}

async function main(executablePath, file, ...steps) {
  const browser = await chromium.launch({ executablePath });
  const page = await browser.newPage({ viewport: { width: 1000, height: 400 }, offline: true });
  page.setDefaultTimeout(120000);
  const errors = [];
  let answer;
  page.on("pageerror", (error) => errors.push(error.message));
  page.on("dialog", (dialog) => {
    if (dialog.type() !== "prompt") errors.push(`${dialog.type()}: ${dialog.message()}`);
    return dialog.accept(answer);
  });
  const actions = {
    async frame(name) {
      const group = page.locator("#frames > g", { hasText: new RegExp(`^${name}\n`) });
      const { x, y } = await group.locator("rect").boundingBox();
      await page.mouse.click(x + 3, y + 3);
    },
    button: (id) => page.locator(`#${id}`).click(),
    key: (key) => page.keyboard.press(key),
    search(text) {
      answer = text;
      return actions.button("search");
    },
  };

  await page.goto(pathToFileURL(file).href);
  const views = [await page.evaluate(look)];
  for (const step of steps) {
    const [, action, subject] = step.match(/^(\w+) (.*)$/);
    await actions[action](subject);
    views.push(await page.evaluate(look));
  }
  await browser.close();
  console.log(JSON.stringify({ views, errors }));
}

main(...process.argv.slice(2));
