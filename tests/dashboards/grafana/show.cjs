// Takes panels with their frames through Grafana's own transformations, matchers and formatting.
require("react-use"); // first, or it takes the window below for a browser
globalThis.window = { addEventListener() {}, localStorage: {}, location: {} };
globalThis.navigator ??= { language: "en-US", languages: ["en-US"] };
const data = require("@grafana/data");
const { cloneDeep, set } = require("lodash");
const { lastValueFrom } = require("rxjs");

const transformers = [...new Set(Object.values(data.standardTransformers))];
data.standardTransformersRegistry.setInit(() => transformers.map((each) => ({ id: each.id, transformation: each })));
const theme = data.createTheme();

async function show({ panel, frames }) {
  for (const field of frames.flatMap((frame) => frame.fields)) {
    if (field.type === "number") field.values = field.values.map(Number);
  }
  const all = await lastValueFrom(data.transformDataFrame(panel.transformations ?? [], frames.map(data.toDataFrame)));
  const { defaults, overrides } = panel.fieldConfig;
  const unused = new Set(overrides);
  for (const frame of all) {
    frame.fields = frame.fields.map((field) => {
      const config = { ...cloneDeep(defaults), ...field.config };
      for (const rule of overrides.filter((each) => data.getFieldMatcher(each.matcher)(field, frame, all))) {
        unused.delete(rule);
        for (const { id, value } of rule.properties) set(config, id, value);
      }
      return { ...field, config, state: undefined };
    });
  }
  const shown = all.map((frame) =>
    frame.fields.map((field) => {
      const { type, values, config } = field;
      const display = data.getDisplayProcessor({ field, theme, timeZone: "utc" });
      const texts = panel.type === "timeseries" ? [] : [...values].map((each) => data.formattedValueToString(display(each)));
      return { name: data.getFieldDisplayName(field, frame, all), type, values, texts, config };
    }),
  );
  return { frames: shown, unused: [...unused].map((rule) => rule.matcher.options) };
}

require("readline")
  .createInterface({ input: process.stdin })
  .on("line", async (line) => console.log(JSON.stringify(await show(JSON.parse(line)))));
