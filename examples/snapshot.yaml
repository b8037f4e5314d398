thread: csv-export
objective: Add a CSV export of orders. Done when finance can open it in their spreadsheet.
state_summary: The writer works for paid orders. Refunds are still exported with a positive total.
next_step: Make test_refund_total pass in tests/test_export.py.
constraints:
  - No new dependencies.
pending:
  - Negative totals for refunds.
  - The download button.
dead_ends:
  - Streaming rows straight from the ORM holds the table lock for minutes.
decisions:
  - Amounts are written in cents, because finance's locale reads 1.234 as a thousand.
validation:
  - "pytest tests/test_export.py: 11 passed, 1 failed"
completed:
  - The CSV writer.
files_touched:
  - src/export.py
  - tests/test_export.py
