package repoaccess

import (
	"context"
	"fmt"
	"net/http"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"syscall"
)

var (
	// metadataAddresses are the clouds' metadata services that are not link-local: those of AWS, Google and Oracle
	// over IPv6, and of Alibaba, Azure and Oracle over IPv4.
	metadataAddresses = []netip.Prefix{
		netip.MustParsePrefix("fd00:ec2::/32"), netip.MustParsePrefix("fd20:ce::254/128"), netip.MustParsePrefix("fd00:c1::a9fe:a9fe/128"),
		netip.MustParsePrefix("100.100.100.200/32"), netip.MustParsePrefix("168.63.129.16/32"), netip.MustParsePrefix("192.0.0.192/32"),
	}
	metadataNames = []string{"metadata", "metadata.google.internal", "metadata.goog", "instance-data", "instance-data.ec2.internal"}
	// nat64 holds an IPv4 address in its last four bytes.
	nat64 = netip.MustParsePrefix("64:ff9b::/96")
	// numericName is what a proxy or a C resolver may read as an IPv4 address, such as 0x7f.1.
	numericName = regexp.MustCompile(`^((0x[0-9a-f]*|[0-9]+)(\.|$)){1,4}$`)
)

// reach is how far the server that a document names may send us on: by a redirect, a URL in its index or the
// name of its token service. Private addresses are within it, as a registry's storage often has one.
type reach struct {
	// named is that server's host name.
	named string
}

// checkHost judges a host as it is written, which is all there is to go by behind a proxy.
func (r reach) checkHost(host string) error {
	host = strings.TrimSuffix(strings.ToLower(host), ".")
	if address, err := netip.ParseAddr(host); err == nil {
		return r.checkAddress(address)
	}
	switch {
	case host == "localhost", strings.HasSuffix(host, ".localhost"):
		return r.checkAddress(netip.IPv6Loopback())
	case slices.Contains(metadataNames, host):
		return outOfReach(host, "a cloud's metadata service")
	case numericName.MatchString(host):
		return outOfReach(host, "neither a name nor an address in its usual form")
	}
	return nil
}

func (r reach) checkAddress(written netip.Addr) error {
	address := written.WithZone("").Unmap()
	if nat64.Contains(address) {
		address = netip.AddrFrom4([4]byte(address.AsSlice()[12:]))
	}
	switch {
	case address.IsLoopback() && IsLoopback(r.named):
		return nil
	case address.IsLoopback(), address.IsUnspecified():
		return outOfReach(written.String(), "this machine")
	case !address.IsGlobalUnicast():
		return outOfReach(written.String(), "a link-local or multicast address")
	case slices.ContainsFunc(metadataAddresses, func(prefix netip.Prefix) bool { return prefix.Contains(address) }):
		return outOfReach(written.String(), "a cloud's metadata service")
	}
	return nil
}

type outOfReachError struct{ host, what string }

func (e outOfReachError) Error() string {
	return fmt.Sprintf("the server points to %s, which is %s, and that is never followed", e.host, e.what)
}

func outOfReach(host, what string) error { return outOfReachError{host, what} }

type reachKey struct{}

// confine refuses a request that is plainly out of reach, and has checkDial judge what any other's host resolves to.
func (r reach) confine(request *http.Request, over *http.Transport) (*http.Request, error) {
	host := request.URL.Hostname()
	if strings.EqualFold(host, r.named) {
		return request, nil
	}
	if err := r.checkHost(host); err != nil {
		return nil, err
	}
	if over.Proxy != nil {
		// What is dialled then is the operator's proxy, which may be anywhere.
		if proxy, err := over.Proxy(request); proxy != nil || err != nil {
			return request, err
		}
	}
	return request.WithContext(context.WithValue(request.Context(), reachKey{}, r)), nil
}

// checkDial runs between resolving a name and connecting, so a name cannot change its meaning after the check.
func checkDial(ctx context.Context, _, address string, _ syscall.RawConn) error {
	within, confined := ctx.Value(reachKey{}).(reach)
	if !confined {
		return nil
	}
	resolved, err := netip.ParseAddrPort(address)
	if err != nil {
		return err
	}
	return within.checkAddress(resolved.Addr())
}
