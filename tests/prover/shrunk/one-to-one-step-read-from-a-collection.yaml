sources:
  a:
    key: [k]
    fields: { k: integer, ap: { many: { map: integer } }, aq: { many: { maq: integer } } }
    rows: [{ k: 1, ap: [{ map: 1 }, { map: 4 }], aq: [{ maq: 16 }] }]
  b: { key: [k], fields: { k: integer, mb: integer }, rows: [{ k: 1, mb: 64 }] }
steps:
  s1: { from: a.aq, scope: a, flower: first }
  s2: { from: a, lookup: b, on: [k] }
  s3: { from: a.ap, derive: { m1: s1.maq } }
  s4: { from: a.ap, derive: { m2: s2.mb } }
targets:
  t1: { from: s3 }
  t2: { from: s4 }
