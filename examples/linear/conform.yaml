# The package has no program for npx to run: first run `npm install --ignore-scripts` in this directory.
server:
  command: node node_modules/linear-mcp/build/index.js
  env:
    LINEAR_ACCESS_TOKEN: dummyc0ffee5ec2e7
