params:
  times: { type: integer, default: 2 }
sources:
  given: { file: absent.csv, key: [sku], fields: { sku: text, qty: integer } }
steps:
  checked: { from: given, validate: { small: qty < 100 } }
  all_of: { from: given, aggregate: { qty: sum(qty) } }
targets:
  doubled: { from: checked, fields: [sku, qty: qty * :times] }
  total: { from: all_of }
