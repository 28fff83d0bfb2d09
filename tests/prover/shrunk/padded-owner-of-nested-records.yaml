sources:
  a: { key: [k], fields: { k: integer, ja: integer }, rows: [{ k: 1 }] }
  b: { fields: { jb: integer, mb: integer }, rows: [{ mb: 1 }] }
  c: { key: [k], fields: { k: integer }, rows: [{ k: 1 }, { k: 2 }, { k: 3 }] }
steps:
  s1: { from: a, nest: b, on: [a.ja is not distinct from b.jb], expect: one-to-many }
  s2: { from: c, join: s1, on: [k], type: left }
targets:
  t1: { from: s2.b, fields: [k, mb] }
