sources:
  a: { fields: { ap: { many: { map: integer } } }, rows: [{ ap: [{ map: 4 }] }, { ap: [{ map: 256 }] }] }
steps:
  s1: { aggregate: { m1: "sum(map)" }, from: a.ap }
  s2: { aggregate: { m2: "max(s1.m1)" }, from: a }
targets:
  t1: { from: s2 }
