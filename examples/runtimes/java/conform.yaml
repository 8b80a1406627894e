# Needs a JDK, version 17 or later.
server:
  command: java -XX:TieredStopAtLevel=1 Orders.java
  env:
    SHOP_TOKEN: dummy4f9a1c77c0ffee
