format: 1
id: 20261225T133406155Z-rfd2124c1-w14bca6-bff64f8-f0f3bf
project_id: shop
project_key: shop
created_at: '2026-12-25T13:34:06.155473Z'
source_client: claude-code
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
  - 'pytest tests/test_export.py: 11 passed, 1 failed'
completed:
  - The CSV writer.
files_touched:
  - src/export.py
  - tests/test_export.py
workspace:
  branch: csv-export
  commit: 9e69499d149bea7b809cdb586d7548a47c0e892c
  repository: fd2124c13027f1c9
  worktree: 14bca6e8aa7131c2
  machine: 10db2843e37d578f
  uncommitted:
    src/export.py: d00491fd7e5bb6fa
