// Stands for `import.meta.url` in the CommonJS build.
export const moduleUrl = /* @__PURE__ */ (() => require('node:url').pathToFileURL(__filename).href)();
