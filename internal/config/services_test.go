package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheBlockForEachUsualPortLoads(t *testing.T) {
	for port := range usualServices {
		loaded, err := Parse("conform.yaml", []byte(RemedyForPort(port).String()), testEnv)
		require.NoError(t, err)
		require.Len(t, loaded.Services, 1)
		assert.Equal(t, port, loaded.Services[0].Port)
	}
}

func TestWhereAServiceListens(t *testing.T) {
	for entry, want := range map[string]int{
		`command: [db, "--port=${port}"]`: 0, `image: db, env: {PORT: "${port}"}`: 0, `image: db`: 5432, `image: db, port: 9`: 9,
	} {
		loaded, err := Parse("conform.yaml", []byte(`services: {db: {address: "db.test:5432", `+entry+`}}`), testEnv)
		require.NoError(t, err)
		assert.Equal(t, want, loaded.Services[0].OwnPort, entry)
	}
}

func TestMistakesInServices(t *testing.T) {
	for entries, want := range map[string]string{
		`db: {command: db}`:                                                            "needs the address",
		`db: {address: "db.test:5432"}`:                                                "needs a command or an image",
		`db: {address: db.test, command: db}`:                                          "expected a host and a port",
		`db: {address: "redis://db.test:1", command: d}`:                               "expected a host and a port",
		`db: {address: "192.0.2.1:5432", command: db}`:                                 "no network but loopback",
		`db: {address: "db.test:443", command: db}`:                                    "add protocol: http",
		`My DB: {address: "db.test:1", command: db}`:                                   "lowercase",
		`a: {address: "a.test:1", command: db}, b: {address: "b.test:1", command: db}`: "the service a has port 1 too",
	} {
		_, err := Parse("conform.yaml", []byte("services: {"+entries+"}"), testEnv)
		assert.ErrorContains(t, err, want)
	}
}
