package render

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"golang.org/x/crypto/bcrypt"
)

// couldGive reports whether an answer agrees with a call's arguments. Text of another length does, since a password
// outlasts a change of the chart's mind about that.
func couldGive(function string, args []any, answer []byte) bool {
	var text string
	_ = json.Unmarshal(answer, &text) // It stays empty for the functions that give no text.
	switch function {
	case "randInt":
		var number int
		return json.Unmarshal(answer, &number) == nil && args[0].(int) <= number && number < args[1].(int)
	case "bcrypt":
		return bcrypt.CompareHashAndPassword([]byte(text), []byte(args[0].(string))) == nil
	case "htpasswd":
		hash, sameUser := strings.CutPrefix(text, args[0].(string)+":")
		return sameUser && bcrypt.CompareHashAndPassword([]byte(hash), []byte(args[1].(string))) == nil
	case "encryptAES":
		return decrypts(args[0].(string), text, args[1].(string))
	case "genCA", "genCAWithKey":
		return certifies(answer, args[0].(string), nil, nil, args[2:])
	case "genSelfSignedCert", "genSelfSignedCertWithKey", "genSignedCert", "genSignedCertWithKey":
		return certifies(answer, args[0].(string), args[1].([]any), args[2].([]any), args[4:])
	}
	return true
}

func decrypts(password, sealed, plain string) (same bool) {
	// Sprig panics on text that another password sealed.
	defer func() { _ = recover() }()
	opened, err := sprigFunctions()["decryptAES"].(func(string, string) (string, error))(password, sealed)
	return err == nil && opened == plain
}

// certifies reports whether a certificate has these names, and the issuer and the key among the further arguments.
// A part that no object shows is empty, and cannot disagree.
func certifies(answer []byte, name string, addresses, hosts, further []any) bool {
	var pair Certificate
	if json.Unmarshal(answer, &pair) != nil {
		return false
	} else if pair.Cert == "" {
		return true
	}
	parsed, err := pair.Parse()
	if err != nil || parsed.Subject.CommonName != name || pair.Key != "" && !pair.hasKey(pair.Key) ||
		!slices.EqualFunc(parsed.DNSNames, hosts, func(has string, wanted any) bool { return has == wanted }) ||
		!slices.EqualFunc(parsed.IPAddresses, addresses, func(has net.IP, wanted any) bool { return has.Equal(net.ParseIP(fmt.Sprint(wanted))) }) {
		return false
	}
	return !slices.ContainsFunc(further, func(arg any) bool {
		if key, isKey := arg.(string); isKey {
			return !pair.hasKey(key)
		}
		return !isIssuer(arg, parsed)
	})
}

func isIssuer(authority any, signed *x509.Certificate) bool {
	var pair Certificate
	// Sprig's own type has the same fields, and is not exported.
	encoded, _ := json.Marshal(authority)
	if json.Unmarshal(encoded, &pair) == nil && pair.Cert == "" {
		return true
	}
	issuer, err := pair.Parse()
	return err == nil && issuer.CheckSignature(signed.SignatureAlgorithm, signed.RawTBSCertificate, signed.Signature) == nil
}

func (c Certificate) hasKey(key string) bool {
	_, err := tls.X509KeyPair([]byte(c.Cert), []byte(key))
	return err == nil
}

// Parse returns the certificate.
func (c Certificate) Parse() (*x509.Certificate, error) {
	block, _ := pem.Decode([]byte(c.Cert))
	if block == nil {
		return nil, errors.New("no certificate in PEM")
	}
	return x509.ParseCertificate(block.Bytes)
}
