sources:
  b: { fields: { bp: { many: { kbp: integer } }, k: integer }, rows: [{}, { bp: [{ kbp: 3 }] }] }
steps:
  s1: { flower: first, from: b.bp }
  s2: { derive: { v1: "greatest(s1.kbp, k)" }, from: b }
targets:
  t1: { from: s2 }
