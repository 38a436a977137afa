// Package devtool finds the programs that the tests, the demo and make need, and installs them on first use
// into a cache that all of a user's clones share.
package devtool

const kubernetesVersion = "1.34.3"

// Tool is a program at a pinned version.
type Tool struct {
	Name    string
	Version string

	// conda is the conda-forge package that has it.
	conda string
	// fallback installs it where there is no micromamba, or no such package.
	fallback installer
	// asset says that KUBEBUILDER_ASSETS may have it.
	asset bool
}

// The tools.
var (
	APIServer         = kubernetesTool("kube-apiserver", "kubernetes-server")
	ControllerManager = kubernetesTool("kube-controller-manager", "kubernetes-server")
	Kubectl           = kubernetesTool("kubectl", "kubernetes-client")

	// Etcd is built from go.mod, as packaged ones lack the watch progress that Kubernetes needs.
	Etcd = Tool{Name: "etcd", Version: "3.7.4", fallback: goTool("go.etcd.io/etcd/server/v3")}

	Helm      = Tool{Name: "helm", Version: "4.2.0", conda: "kubernetes-helm", fallback: goInstall("helm.sh/helm/v4/cmd/helm")}
	Kustomize = Tool{Name: "kustomize", Version: "5.8.1", conda: "kustomize", fallback: goInstall("sigs.k8s.io/kustomize/kustomize/v5")}
	SOPS      = Tool{Name: "sops", Version: "3.13.1", conda: "go-sops", fallback: goInstall("github.com/getsops/sops/v3/cmd/sops")}
	AgeKeygen = Tool{Name: "age-keygen", Version: "1.3.1", conda: "age", fallback: goInstall("filippo.io/age/cmd/age-keygen")}
	Buf       = Tool{Name: "buf", Version: "1.66.0", conda: "buf", fallback: goInstall("github.com/bufbuild/buf/cmd/buf")}
	Linter    = Tool{
		Name: "golangci-lint", Version: "2.12.2", conda: "golangci-lint",
		fallback: goInstall("github.com/golangci/golangci-lint/v2/cmd/golangci-lint"),
	}
)

// Helm3 is the right answer for a parent chart's nulls, which Helm 4 loses. All leaves it out, as its name is taken.
var Helm3 = Tool{Name: "helm", Version: "3.19.0", conda: "kubernetes-helm", fallback: goInstall("helm.sh/helm/v3/cmd/helm")}

// Gitea is a forge, a registry and an identity provider. It has no fallback, since its Go module lacks the built web pages.
var Gitea = Tool{Name: "gitea", Version: "1.25.5", conda: "gitea", fallback: onlyCondaForge}

// Prometheus answers the checks of waves.
var Prometheus = Tool{Name: "prometheus", Version: "2.34.0", conda: "prometheus", fallback: onlyCondaForge}

// All lists the tools.
func All() []Tool {
	return []Tool{APIServer, ControllerManager, Kubectl, Etcd, Helm, Kustomize, SOPS, AgeKeygen, Buf, Linter}
}

func kubernetesTool(name, conda string) Tool {
	return Tool{Name: name, Version: kubernetesVersion, conda: conda, fallback: setupEnvtest, asset: true}
}
