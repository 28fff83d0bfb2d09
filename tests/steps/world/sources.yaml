sources:
  feed: { FEED, key: [id], fields: layout.yaml }
  products:
    rows: [{ sku: ink, cost: 3, kind: wet }, { sku: pad, cost: 2, kind: dry }, { sku: pen, cost: 1, kind: dry }]
    key: [sku]
    fields: { sku: text, cost: integer, kind: text }
  lines:
    rows: [{ o: 1, sku: pen, qty: 2 }, { o: 1, sku: ink, qty: 1 }, { o: 2, sku: pen, qty: 1 }, { o: 3, qty: 4 }]
    fields: { o: integer, sku: text, qty: integer }
  prices:
    rows: [{ sku: pen, unit: each, cost: 2 }, { sku: pen, unit: box, cost: 10 }, { sku: ink, unit: each, cost: 4 }]
    key: [sku, unit]
    fields: { sku: text, unit: text, cost: integer }
  nothing: { rows: [], key: [sku], fields: { sku: text, qty: integer } }
