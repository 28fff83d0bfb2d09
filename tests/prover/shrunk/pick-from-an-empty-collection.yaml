tables: {}
sources:
  a:
    fields: { ap: { many: { apq: { many: { japq: integer } } } }, aq: { many: { maq: integer } }, ma: integer }
    rows: [{ ma: 4, ap: [{ apq: [{}] }, {}], aq: [{ maq: 64 }] }, { ma: 16 }]
steps:
  s1: { from: a, lookup: a.aq, on: [], order_by: [maq] }
  s2: { aggregate: { m1: first(s1.maq) }, from: a.aq, scope: a }
  s3: { aggregate: { m2: max(ma) }, from: a.ap.apq, scope: a.ap }
targets:
  t1: { from: s2 }
  t2: { from: s3 }
