package builtin

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"errors"
	"net"
	"slices"
	"time"

	"hcilab/internal/durable"
)

// covers reports whether the folder has a certificate from that CA for all these hosts.
func (f Folder) covers(caPEM string, hosts []string) bool {
	pair, err := tls.LoadX509KeyPair(f.Path(CertificateFile), f.Path(CertificateFile))
	roots := x509.NewCertPool()
	return err == nil && roots.AppendCertsFromPEM([]byte(caPEM)) && !slices.ContainsFunc(hosts, func(host string) bool {
		_, err := pair.Leaf.Verify(x509.VerifyOptions{Roots: roots, DNSName: host, CurrentTime: pair.Leaf.NotBefore})
		return err != nil
	})
}

// certify makes a CA that signs one certificate, for these hosts. The CA's key is kept nowhere, so it can vouch for nothing else.
func (f Folder) certify(hosts []string) (caPEM string, err error) {
	caKey, caErr := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err := errors.Join(caErr, err); err != nil {
		return "", err
	}
	// Guests get the CA once, so it must outlast any fleet, and any correction of this machine's clock.
	from, until := time.Now().AddDate(-1, 0, 0), time.Now().AddDate(30, 0, 0)
	ca := &x509.Certificate{
		Subject: pkix.Name{CommonName: "hcilab store CA"}, NotBefore: from, NotAfter: until, SubjectKeyId: []byte(rand.Text()[:20]),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	leaf := &x509.Certificate{
		Subject: pkix.Name{CommonName: "hcilab store"}, NotBefore: from, NotAfter: until,
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth},
	}
	for _, host := range hosts {
		if ip := net.ParseIP(host); ip != nil {
			leaf.IPAddresses = append(leaf.IPAddresses, ip)
		} else {
			leaf.DNSNames = append(leaf.DNSNames, host)
		}
	}
	caDER, caErr := x509.CreateCertificate(rand.Reader, ca, ca, caKey.Public(), caKey)
	leafDER, leafErr := x509.CreateCertificate(rand.Reader, leaf, ca, key.Public(), caKey)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err := errors.Join(caErr, leafErr, err); err != nil {
		return "", err
	}
	text := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	return text("CERTIFICATE", caDER), durable.Write(f.Path(CertificateFile), []byte(text("CERTIFICATE", leafDER)+text("PRIVATE KEY", keyDER)))
}
