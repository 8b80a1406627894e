package mockupstream

import (
	"cmp"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
)

const cachedHosts = 256

// Authority is a throwaway certificate authority that issues certificates for any host name. Its key never leaves
// memory.
type Authority struct {
	root     *x509.Certificate
	rootKey  *ecdsa.PrivateKey
	leafKey  *ecdsa.PrivateKey
	hostCert *lru.Cache[string, *tls.Certificate]
}

// validity outlasts the jumps of a server's clock, and stays under the 825 days that macOS allows a certificate.
const validity = 800 * 24 * time.Hour

// NewAuthority makes an authority that is valid for two years.
func NewAuthority() (*Authority, error) {
	a := &Authority{}
	var err error
	for _, key := range []**ecdsa.PrivateKey{&a.rootKey, &a.leafKey} {
		if *key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader); err != nil {
			return nil, fmt.Errorf("making a key: %w", err)
		}
	}
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: "conform throwaway CA"},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(validity), //nolint:forbidigo // it serves many servers, and outlasts their jumps
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.rootKey.Public(), a.rootKey)
	if err != nil {
		return nil, fmt.Errorf("making a certificate authority: %w", err)
	}
	if a.root, err = x509.ParseCertificate(der); err != nil {
		return nil, fmt.Errorf("making a certificate authority: %w", err)
	}
	a.hostCert, err = lru.New[string, *tls.Certificate](cachedHosts)
	return a, err
}

// PEM is the certificate for clients to trust.
func (a *Authority) PEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: a.root.Raw})
}

// Pool trusts this authority alone.
func (a *Authority) Pool() *x509.CertPool {
	pool := x509.NewCertPool()
	pool.AddCert(a.root)
	return pool
}

func (a *Authority) certificate(hello *tls.ClientHelloInfo) (*tls.Certificate, error) {
	host := cmp.Or(hello.ServerName, "localhost")
	if certificate, ok := a.hostCert.Get(host); ok {
		return certificate, nil
	}
	der, err := x509.CreateCertificate(rand.Reader, &x509.Certificate{
		Subject:  pkix.Name{CommonName: "conform mock upstream"},
		DNSNames: []string{host}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1), net.IPv6loopback},
		NotBefore: a.root.NotBefore, NotAfter: a.root.NotAfter,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}, a.root, a.leafKey.Public(), a.rootKey)
	if err != nil {
		return nil, err
	}
	certificate := &tls.Certificate{Certificate: [][]byte{der}, PrivateKey: a.leafKey}
	a.hostCert.Add(host, certificate)
	return certificate, nil
}
