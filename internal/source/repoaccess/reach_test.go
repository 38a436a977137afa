package repoaccess

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
)

func TestAServerMayPointToPrivateAddressesButNotToMetadataOrThisMachine(t *testing.T) {
	t.Parallel()
	const linkLocal, metadata, here, odd = "link-local", "metadata service", "this machine", "usual form"
	for host, want := range map[string]string{
		"minio.storage.svc": "", "10.0.0.7": "", "192.168.1.9": "", "100.64.0.1": "", "fd12::7": "", "203.0.113.5": "", "1password.test": "", "64:ff9b::a00:7": "",
		"169.254.169.254": linkLocal, "::ffff:169.254.170.2": linkLocal, "64:ff9b::a9fe:a9fe": linkLocal, "fe80::1%eth0": linkLocal, "224.0.0.1": linkLocal,
		"fd00:ec2::254": metadata, "fd20:ce::254": metadata, "100.100.100.200": metadata, "168.63.129.16": metadata, "Metadata.Google.Internal.": metadata,
		"127.0.0.2": here, "::1": here, "localhost": here, "a.localhost": here, "0.0.0.0": here, "::": here,
		"2852039166": odd, "0xA9FEA9FE": odd, "0251.0376.0251.0376": odd, "127.1": odd,
	} {
		err := reach{named: "harbor.example.test"}.checkHost(host)
		if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", host, err, want)
		}
		if err := (reach{named: "localhost"}).checkHost(host); want != here && (err == nil) != (want == "") {
			t.Errorf("%s, from loopback: got %v, want %q", host, err, want)
		}
	}
	if err := (reach{named: "localhost"}).checkHost("127.0.0.2"); err != nil {
		t.Error(err)
	}
}

func TestANameIsJudgedByTheAddressThatIsDialled(t *testing.T) {
	t.Parallel()
	server := httptest.NewServer(http.NotFoundHandler())
	defer server.Close()
	proxy, _ := url.Parse(server.URL)
	for name, c := range map[string]struct {
		host    string
		proxy   *url.URL
		refused bool
	}{
		"another host":     {host: "storage.example.test", refused: true},
		"the named host":   {host: "harbor.example.test"},
		"a proxy for them": {host: "storage.example.test", proxy: proxy},
	} {
		transport, _ := NewHTTPTransport("")
		transport.Proxy = http.ProxyURL(c.proxy)
		request, err := reach{named: "harbor.example.test"}.confine(httptest.NewRequest(http.MethodGet, "https://"+c.host, nil), transport)
		if err != nil {
			t.Fatal(err)
		}
		// The name stands for the test's server.
		conn, err := transport.DialContext(request.Context(), "tcp", proxy.Host)
		if err == nil {
			conn.Close()
		}
		if (err != nil) != c.refused || err != nil && !strings.Contains(err.Error(), "this machine") {
			t.Errorf("%s: got %v", name, err)
		}
	}
}
