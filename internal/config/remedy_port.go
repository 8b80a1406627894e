package config

import "strconv"

// usualServices holds a services entry to suggest for each well-known port, as assigned by IANA or by the product's
// documentation.
var usualServices = map[int]string{
	5432: `db:
    address: localhost:5432
    image: postgres:17
    env: {POSTGRES_USER: app, POSTGRES_HOST_AUTH_METHOD: trust}
    ready: pg_isready -h localhost`,
	6379: `cache:
    address: localhost:6379
    command: [redis-server, --port, "${port}", --save, ""]`,
	3306: `db:
    address: localhost:3306
    image: mysql:8.4
    env: {MYSQL_ROOT_PASSWORD: dummy-password, MYSQL_DATABASE: app}`,
	27017: `db:
    address: localhost:27017
    image: mongo:8`,
	11211: `cache:
    address: localhost:11211
    image: memcached:1.6`,
	5672: `queue:
    address: localhost:5672
    image: rabbitmq:4`,
	25: mailService(25), 587: mailService(587),
}

func mailService(port int) string {
	return "mail:\n    address: localhost:" + strconv.Itoa(port) + "\n    image: axllent/mailpit\n    port: 1025"
}

// RemedyForPort suggests what to add to the config when the server connects to a port on which nothing listens.
func RemedyForPort(port int) Remedy {
	if block, known := usualServices[port]; known {
		return Remedy{Service: block}
	}
	return Remedy{Ports: []int{port}, Note: "if that is an HTTP API; anything else goes under services"}
}
