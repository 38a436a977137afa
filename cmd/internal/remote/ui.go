package remote

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/hubward/hubward/cmd/internal/cli"
	"github.com/hubward/hubward/internal/limit"
	"github.com/hubward/hubward/pkg/api/v1alpha1"
)

const certificateAdvice = `Unless the principal was given a certificate with --tls-cert, it shows one from its own CA, which browsers do not
trust: expect a warning. docs/web.md says what to do about it.`

type uiFlags struct {
	connection
	format   cli.Format
	print    bool
	validFor time.Duration
}

// pageAddress is what `hubward ui -o json` prints.
type pageAddress struct {
	URL     string      `json:"url"`
	Expires metav1.Time `json:"expires"`
}

func newUICommand() *cobra.Command {
	var flags uiFlags
	command := &cobra.Command{
		Use:   "ui",
		Short: "Open the web page, signed in as you",
		Long: `UI trades the kubeconfig's token for an address that signs a browser in, prints it, and opens it if there is
a browser to open. The session has your permissions, and ends when you sign out, or when the token expires or
is revoked.

The address works once. Whoever opens it first is signed in as you, so do not pass it on.`,
		Example: `  hubward ui
  hubward ui --print --valid-for 30m`,
		Args: cobra.NoArgs,
		RunE: func(command *cobra.Command, _ []string) error { return flags.run(command) },
	}
	flags.addFlags(command)
	cli.AddFormatFlag(command, &flags.format)
	command.Flags().BoolVar(&flags.print, "print", false, "only print the address")
	command.Flags().DurationVar(&flags.validFor, "valid-for", 5*time.Minute, "how long the address works")
	return command
}

func (f *uiFlags) run(command *cobra.Command) error {
	if f.validFor < time.Second || f.validFor > limit.SignInTime {
		return cli.Usagef("--valid-for must be between 1s and %s", limit.SignInTime)
	}
	config, err := f.RESTConfig()
	if err != nil {
		return err
	}
	useLastingToken(config)
	client, err := newClient(config)
	if err != nil {
		return err
	}
	signIn, err := post[v1alpha1.SignIn](command.Context(), client, v1alpha1.SignInCall{ValidSeconds: int64(f.validFor.Seconds())}, "signin")
	if err != nil {
		return err
	}
	// A browser sends no fragment, so the code is in no server's or load balancer's log.
	address := pageAddress{URL: client.origin + v1alpha1.PagePath + "#code=" + signIn.Code, Expires: signIn.Expires}
	if f.format != "" {
		return f.format.Print(command.OutOrStdout(), address)
	}
	fmt.Fprintln(command.OutOrStdout(), cli.Printable(address.URL))
	if f.print {
		return nil
	}
	notes := command.ErrOrStderr()
	fmt.Fprintf(notes, "\nThis address signs one browser in as you, until %s.\n%s\n", address.Expires.Local().Format(time.DateTime), certificateAdvice)
	if err := openBrowser(address.URL); err != nil {
		fmt.Fprintf(notes, "\nOpen it yourself: %v.\n", err)
	}
	return nil
}

// openBrowser does not wait, since a browser that was not yet running lasts as long as its window.
func openBrowser(address string) error {
	var opener *exec.Cmd
	switch chosen := os.Getenv("BROWSER"); {
	case chosen != "":
		opener = exec.Command(chosen, address)
	case runtime.GOOS == "darwin":
		opener = exec.Command("open", address)
	case runtime.GOOS == "windows":
		opener = exec.Command("rundll32", "url.dll,FileProtocolHandler", address)
	case os.Getenv("DISPLAY") == "" && os.Getenv("WAYLAND_DISPLAY") == "":
		return errors.New("there is no display here")
	default:
		opener = exec.Command("xdg-open", address)
	}
	if err := opener.Start(); err != nil {
		return err
	}
	return opener.Process.Release()
}
