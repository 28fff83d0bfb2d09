description: A shop's nested orders, as four linked tables.

sources:
  shop:
    file: orders.json
    key: [number]
    fields:
      number: integer
      placed: date
      postage: decimal(8,2)
      customer:
        one:
          email: text not null
          name: text
          city: text at address/city
          zip: text at address/zip
      lines:
        many:
          sku: text
          qty: integer
          price: decimal(8,2)
      parcels:
        many:
          tracking: text
          sent: date

steps:
  # Each customer once, as their latest order describes them.
  buyers:
    from: shop
    dedup: [customer.email]
    order_by: [placed desc]
    fields: [customer.email, customer.name, customer.city, customer.zip]
  # Each order, with the id that the table gave its customer.
  sold:
    from: shop
    lookup: targets.customers
    on: [customer.email = customers.email]

targets:
  customers:
    from: buyers
    key: [email]
    id: customer_id
    mode: upsert
  orders:
    from: sold
    key: [number]
    mode: upsert
    fields:
      - number
      - customer_id
      - placed
      - total: postage + sum(lines.qty * lines.price)
      - last_sent: max(parcels.sent)
  order_lines:
    from: sold.lines
    parent: orders
    key: [sku]
  parcels:
    from: sold.parcels
    parent: orders
    key: [tracking]
