sources:
  given:
    file: absent.json
    fields: { id: integer, customer: { one: { name: text } }, items: { many: { sku: text, qty: "decimal(20,1)" } } }
steps:
  sold: { from: given.items, filter: qty > 0 }
targets:
  heads: { from: given }
  items: { from: given.items }
  sums: { from: given, fields: [id, qty: sum(items.qty)] }
  skus: { from: sold, key: [sku] }
