const KEYWORDS = new Set(
  `False None True and as assert async await break class continue def del elif else except finally for from global if
  import in is lambda nonlocal not or pass raise return try while with yield`.split(/\s+/),
);

/** The identifier under which a script finds a tool. It is ASCII, so Python's normalisation leaves it alone. */
export function pythonName(toolName: string): string {
  const name = toolName.replace(/\W/gu, '_').replace(/^(?=\d|$)/, '_');
  return KEYWORDS.has(name) ? `${name}_` : name;
}
