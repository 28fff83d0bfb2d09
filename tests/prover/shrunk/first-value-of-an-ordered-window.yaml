sources:
  a: { fields: { k: integer, ma: integer }, rows: [{ k: 1, ma: 1 }, { k: 2, ma: 4 }] }
steps:
  s1: { from: a, derive: { m1: first(ma) over (order by k) } }
targets:
  t1: { from: s1 }
