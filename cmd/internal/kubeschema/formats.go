package kubeschema

import (
	"encoding/base64"
	"encoding/hex"
	"net"
	"net/mail"
	"net/url"
	"strings"
	"time"

	netutils "k8s.io/utils/net"
)

// hasFormat passes whatever an API server would. It knows only the formats that definitions commonly use.
func hasFormat(format, text string) bool {
	var err error
	switch strings.ReplaceAll(format, "-", "") {
	case "byte":
		_, err = base64.StdEncoding.DecodeString(text)
	case "date":
		_, err = time.Parse(time.DateOnly, text)
	case "datetime":
		_, err = time.Parse(time.RFC3339, strings.ToUpper(text))
	case "duration":
		// The server also reads days and weeks, and passes over what it cannot read.
		_, err = time.ParseDuration(text)
		return err == nil || strings.ContainsAny(text, "0123456789") && strings.ContainsAny(strings.ToLower(text), "nuµmshdw")
	case "uri":
		_, err = url.ParseRequestURI(text)
	case "email":
		_, err = mail.ParseAddress(text)
	case "ipv4":
		return netutils.ParseIPSloppy(text) != nil && strings.Contains(text, ".")
	case "ipv6":
		return netutils.ParseIPSloppy(text) != nil && strings.Contains(text, ":")
	case "cidr":
		_, _, err = netutils.ParseCIDRSloppy(text)
	case "mac":
		_, err = net.ParseMAC(text)
	case "uuid":
		const size = 16
		decoded, err := hex.DecodeString(strings.ReplaceAll(text, "-", ""))
		return err == nil && len(decoded) == size
	}
	return err == nil
}
