server:
  command: npx -y @modelcontextprotocol/server-postgres@0.6.2 postgresql://app@db.example.test/postgres
services:
  db:
    address: db.example.test:5432
    # Debian keeps these programs off the PATH.
    command:
      - sh
      - -ec
      - |
        PATH=$PATH$(printf ':%s' /usr/lib/postgresql/*/bin)
        initdb --no-sync --auth trust --username app "${scratch}/data"
        exec postgres -D "${scratch}/data" -p ${port} -k ''
    env: {PGHOST: localhost, PGPORT: "${port}", PGUSER: app, PGDATABASE: postgres}
    ready: pg_isready
    setup: [psql, -c, "create table notes (title text); insert into notes values ('Milk')"]
tools:
  query:
    arguments: {sql: select title from notes}
