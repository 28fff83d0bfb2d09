tables:
  a: { columns: "ga text, ja bigint, k bigint, primary key (k)" }
sources:
  a: { table: a }
steps:
  s1: { flower: 2, from: a }
  s3: { derive: { v2: "last(each(ja)) filter (where ja <= ja) over (partition by ja order by ga)" }, from: s1 }
  s9: { from: s3, nest: s1, on: [k] }
targets:
  t33: { from: s9 }
