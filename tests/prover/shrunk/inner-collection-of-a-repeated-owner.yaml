tables:
  a: { columns: "ap JSON, ja bigint", rows: [{ ja: 1, ap: [{}] }, { ja: 1, ap: [{ apq: [{ gapq: x }] }] }] }
sources:
  a: { fields: { ap: { many: { apq: { many: { gapq: text } } } }, ja: integer }, table: a }
  b: { fields: { k: integer, jb: integer }, key: [k], rows: [{ k: 1, jb: 1 }, { k: 2, jb: 1 }] }
steps:
  s1: { from: a, join: b, on: ["a.ja = b.jb"], expect: many-to-many }
  s2: { flower: last, from: s1.ap, scope: s1 }
  s3: { flower: last, from: s1.ap, keep_empty: true, scope: s1 }
  s4: { filter: "gapq = 'x'", from: s2.apq }
  s5: { filter: "gapq = 'x'", from: s3.apq }
targets:
  t1: { from: s4, fields: [gapq] }
  t2: { from: s5, fields: [gapq] }
