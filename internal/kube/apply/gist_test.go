package apply

import (
	"errors"
	"fmt"
	"testing"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	validation "k8s.io/apimachinery/pkg/util/validation/field"
)

func TestAWithheldRefusalQuotesNothingAndIsJudgedAlike(t *testing.T) {
	invalid := func(group string, path *validation.Path, why string) error {
		return apierrors.NewInvalid(schema.GroupKind{Group: group, Kind: "Thing"}, "MARKER", validation.ErrorList{validation.Invalid(path, "MARKER", why)})
	}
	const refuses = "the API server refuses it "
	for want, refusal := range map[string]error{
		refuses + "(Invalid): data (Invalid)":                                                invalid("", validation.NewPath("data").Key("MARKER]"), "MARKER"),
		refuses + "(Invalid): spec.ports[0].name (Invalid), field is immutable":              invalid("apps", validation.NewPath("spec", "ports").Index(0).Child("name"), "field is immutable"),
		refuses + "(Invalid): parameters (Invalid)":                                          invalid("snapshot.storage.k8s.io", validation.NewPath("parameters", "MARKER"), ""),
		refuses + `(Invalid): data (Invalid), admission webhook "a.test" denied the request`: invalid("", validation.NewPath("data", "MARKER"), `admission webhook "a.test" denied the request`),
		refuses + "(Invalid): spec (Invalid)":                                                invalid("db.example.test", validation.NewPath("spec", "MARKER"), ""),
		refuses + `(Bad Request): admission webhook "a.test" denied the request`:             apierrors.NewBadRequest(`admission webhook "a.test" denied the request: REKRAM`),
		refuses + `(Forbidden): User "ci" cannot patch resource "secrets" in API group "" in the namespace "shop"`: fmt.Errorf("MARKER: %w", apierrors.NewForbidden(
			schema.GroupResource{}, "MARKER", errors.New(`User "ci" cannot patch resource "secrets" in API group "" in the namespace "shop"`))),
		refuses + "(Internal Server Error): failed to create typed patch object": apierrors.NewInternalError(errors.New("failed to create typed patch object: MARKER")),
		"it could not be applied": errors.New("cannot parse MARKER"),
		ErrHelms.Error():          ErrHelms,
	} {
		got := Withhold(refusal)
		if got.Error() != want || !errors.Is(got, refusal) || MayBeImmutable(got) != MayBeImmutable(refusal) || IsLasting(got) != IsLasting(refusal) {
			t.Errorf("%v\n got %v\nwant %s", refusal, got, want)
		}
	}
}
