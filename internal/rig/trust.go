package rig

import (
	"bytes"
	"encoding/pem"
	"errors"
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"

	"al.essio.dev/pkg/shellescape"
	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"github.com/mcpconform/conform/internal/box"
	"github.com/mcpconform/conform/internal/config"
	"github.com/mcpconform/conform/mockupstream"
)

// trustVariables are how the HTTP clients of common runtimes are told of a certificate authority.
var trustVariables = strings.Fields(`SSL_CERT_FILE NODE_EXTRA_CA_CERTS REQUESTS_CA_BUNDLE CURL_CA_BUNDLE DENO_CERT
	AWS_CA_BUNDLE GRPC_DEFAULT_SSL_ROOTS_FILE_PATH HTTPLIB2_CA_CERTS GIT_SSL_CAINFO`)

// javaStorePassword is that of the JDK's own store.
const javaStorePassword = "changeit"

func trustOf(authority *mockupstream.Authority) (box.Trust, error) {
	certificate, _ := pem.Decode(authority.PEM())
	store := keystore.New()
	var javaStore bytes.Buffer
	err := errors.Join(
		store.SetTrustedCertificateEntry("conform", keystore.TrustedCertificateEntry{
			Certificate: keystore.Certificate{Type: "X.509", Content: certificate.Bytes},
		}),
		store.Store(&javaStore, []byte(javaStorePassword)),
	)
	return box.Trust{PEM: authority.PEM(), JavaStore: javaStore.Bytes()}, err
}

// giveTrust puts the throwaway authority in dir and names it in env. In an isolated box, it also turns up in the
// bundles of clients that read no variable.
func (r *Rig) giveTrust(dir string, env map[string]string) error {
	trust, err := trustOf(r.target.Authority)
	if err != nil {
		return err
	}
	bundle, javaStore := filepath.Join(dir, "certs", "ca.pem"), filepath.Join(dir, "ca.jks")
	for _, name := range trustVariables {
		env[name] = bundle
	}
	addJavaProperties(env, "javax.net.ssl.trustStore="+javaStore, "javax.net.ssl.trustStoreType=JKS", "javax.net.ssl.trustStorePassword="+javaStorePassword)
	err = errors.Join(r.box.WriteFile(bundle, trust.PEM), r.box.WriteFile(javaStore, trust.JavaStore))
	if err != nil || !r.target.Capture.Isolated() {
		return err
	}
	env["SSL_CERT_DIR"] = filepath.Dir(bundle) // Go would read each of the system's roots too, and get a copy of each
	return r.box.Trust(trust)
}

// addJavaProperties uses the one variable that a JVM reads after its command line, and so prefers to it.
// A JVM reads quotes there as a shell does.
func addJavaProperties(env map[string]string, properties ...string) {
	for _, property := range properties {
		env["_JAVA_OPTIONS"] = strings.TrimSpace(env["_JAVA_OPTIONS"] + " " + shellescape.Quote("-D"+property))
	}
}

// ExplainDistrust says why the server broke off TLS with a host. It has a remedy only if it knows one that works.
func (t *Target) ExplainDistrust(host string) (reason string, remedy config.Remedy) {
	reason = "It broke off TLS with " + host
	switch {
	case !t.Capture.Isolated():
		reason += ", so it does not trust the CA named in SSL_CERT_FILE. The sandbox also adds that CA to a client's own bundle"
	case t.bundlesUnseen != "":
		reason += ". It reads no variable such as SSL_CERT_FILE, and this system does not let conform add its CA to a client's own bundle (" + t.bundlesUnseen + ")"
	default:
		reason += ", though conform's CA was in every PEM bundle that it opened, so its roots seem to be compiled in, packed or pinned"
	}
	for _, name := range slices.Sorted(maps.Keys(t.Config.Server.Env)) {
		if base, err := url.Parse(t.Config.Server.Env[name]); err == nil && base.Scheme == "https" && base.Hostname() == host {
			base.Scheme = "http"
			return reason, config.Remedy{Env: map[string]string{name: base.String()}}
		}
	}
	return reason + ". If it has a setting for that API's URL, set it to http://" + host + "; if not, only a build that uses the system's roots can be tested", remedy
}
