tables:
  a: { columns: "ga text, k bigint, primary key (k)", rows: [{ ga: x, k: 3 }, { k: 2 }] }
sources:
  a: { table: a }
targets:
  t1: { from: a, id: id_t1 }
