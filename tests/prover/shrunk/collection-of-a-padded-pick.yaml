tables:
  a: { columns: "ap JSON, ja bigint", rows: [{ ap: [{}] }, { ap: [{ apq: [{}] }] }] }
sources:
  a: { fields: { ap: { many: { apq: { many: { gapq: text } } } }, ja: integer }, table: a }
  b: { fields: { k: integer }, key: [k], rows: [] }
steps:
  s1: { from: a, join: b, on: ["a.ja = b.k"], type: full }
  s2: { flower: last, from: s1.ap, keep_empty: true, scope: s1 }
  s3: { flower: last, from: s2.apq }
targets:
  t1: { from: s3 }
