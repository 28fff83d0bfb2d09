id: integer
ship: decimal(6,2)
region: text
customer:
  one: { no: integer, name: text, address: { one: { city: text } }, phones: { many: text } }
items:
  key: [sku]
  many: { sku: text, qty: integer, price: "decimal(6,2)", lots: { many: { id: text, n: integer } } }
payments:
  many: { amount: "decimal(6,2)", day: integer }
