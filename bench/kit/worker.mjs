const [module, name, options] = process.argv.slice(2);
const { [name]: measure } = await import(module);
process.stdout.write(JSON.stringify(await measure(JSON.parse(options))), () => process.exit());
