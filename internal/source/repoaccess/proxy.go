package repoaccess

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/net/proxy"
)

const dialTime = 10 * time.Second

// parseProxy takes a bare host:port for an HTTP proxy, as git does. Its error does not quote the text.
func parseProxy(text string) (*url.URL, error) {
	if !strings.Contains(text, "://") {
		text = HTTP + "://" + text
	}
	parsed, err := url.Parse(text)
	if err != nil || parsed.Hostname() == "" || strings.Trim(parsed.Path, "/")+parsed.RawQuery+parsed.Fragment != "" ||
		!slices.Contains([]string{HTTP, HTTPS, "socks5", "socks5h"}, parsed.Scheme) {
		return nil, errors.New("must be an http, https or socks5 URL with no path")
	}
	return parsed, nil
}

// proxyFor is the Proxy of an http.Transport.
func (c Credential) proxyFor(request *http.Request) (*url.URL, error) {
	switch {
	case isExempt(c.NoProxy, request.URL):
		return nil, nil
	case c.Proxy == "":
		return http.ProxyFromEnvironment(request)
	}
	return parseProxy(c.Proxy)
}

// isExempt reads a list as NO_PROXY is read. Go's own reader would also exempt loopback, which git does not.
func isExempt(list string, target *url.URL) bool {
	host, port := strings.ToLower(target.Hostname()), cmp.Or(target.Port(), defaultPorts[target.Scheme])
	address, _ := netip.ParseAddr(host)
	return slices.ContainsFunc(strings.Fields(strings.ReplaceAll(strings.ToLower(list), ",", " ")), func(entry string) bool {
		if network, err := netip.ParsePrefix(entry); err == nil {
			return network.Contains(address)
		}
		if name, only, err := net.SplitHostPort(entry); err == nil && only == port {
			entry = name
		}
		domain := strings.TrimLeft(entry, "*.")
		return entry == "*" || entry == host || !address.IsValid() && domain != "" && strings.HasSuffix(host, "."+domain)
	})
}

// DialSSH connects to an SSH server. As in Argo CD, a proxy is spoken to in SOCKS5 whatever its scheme.
func (c Credential) DialSSH(ctx context.Context, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTime)
	defer cancel()
	direct := new(net.Dialer)
	if c.Proxy == "" || isExempt(c.NoProxy, &url.URL{Scheme: SSH, Host: address}) {
		return direct.DialContext(ctx, "tcp", address)
	}
	through, err := parseProxy(c.Proxy)
	if err != nil {
		return nil, err
	}
	through.Scheme = "socks5"
	dialer, err := proxy.FromURL(through, direct)
	if err != nil {
		return nil, err
	}
	connection, err := dialer.(proxy.ContextDialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return nil, fmt.Errorf("through the proxy in %s, which for SSH must speak SOCKS5: %w", c.holder(), err)
	}
	return connection, nil
}
