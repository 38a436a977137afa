package apply

import (
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func causesOf(err error) []metav1.StatusCause {
	var refusal apierrors.APIStatus
	if !errors.As(err, &refusal) || refusal.Status().Details == nil {
		return nil
	}
	return refusal.Status().Details.Causes
}

// failsValidation reports whether the API server's own validation refused an object. An admission policy names
// no field, and the API server says when it speaks for a webhook.
func failsValidation(err error) bool {
	var refusal apierrors.APIStatus
	return apierrors.IsInvalid(err) && errors.As(err, &refusal) && !strings.HasPrefix(refusal.Status().Message, "admission webhook ") &&
		slices.ContainsFunc(causesOf(err), func(cause metav1.StatusCause) bool { return cause.Field != "" })
}

// refusesAlike reports whether a create is refused for each field that an update is. If not, it is the change that is
// refused, as for an immutable field.
func refusesAlike(create, update error) bool {
	return !slices.ContainsFunc(causesOf(update), func(cause metav1.StatusCause) bool {
		return !slices.ContainsFunc(causesOf(create), func(other metav1.StatusCause) bool { return other.Field == cause.Field })
	})
}

// findClash returns the fewest extras without which a draft is valid, or nil if there are none such. It takes away
// those nearest to what is refused until a trial passes, and then puts back all that it can.
func findClash(m merge, refusal error, try func(draft) error) ([]jsontext.Pointer, error) {
	var clash []jsontext.Pointer
	for current := m.without(nil); refusal != nil; refusal = try(current) {
		if !failsValidation(refusal) {
			return nil, refusal
		}
		suspects := nearest(current.extras, causesOf(refusal))
		if len(suspects) == 0 {
			return nil, nil
		}
		clash = append(clash, suspects...)
		current = m.without(clash)
	}

	var putBack func(group []jsontext.Pointer) error
	putBack = func(group []jsontext.Pointer) error {
		if rest := slices.DeleteFunc(slices.Clone(clash), func(p jsontext.Pointer) bool { return slices.Contains(group, p) }); len(rest) > 0 {
			if err := try(m.without(rest)); err == nil {
				clash = rest
				return nil
			} else if !failsValidation(err) {
				return err
			}
		}
		if len(group) == 1 {
			return nil
		}
		if err := putBack(group[:len(group)/2]); err != nil {
			return err
		}
		return putBack(group[len(group)/2:])
	}
	// One extra may need another, as a mount its volume, and so fit only in a later round.
	for before := 0; len(clash) != before; {
		before = len(clash)
		if err := putBack(clash); err != nil {
			return nil, err
		}
	}
	return clash, nil
}

// nearest returns, for each cause, the extras that have the most of its path.
func nearest(extras []extra, causes []metav1.StatusCause) (suspects []jsontext.Pointer) {
	steps := func(path string) []string {
		return strings.FieldsFunc(path, func(r rune) bool { return r == '.' || r == '[' || r == ']' })
	}
	for _, cause := range causes {
		var found []jsontext.Pointer
		refused, most := steps(cause.Field), 0
		for _, extra := range extras {
			path, shared := steps(extra.path), 0
			for shared < min(len(path), len(refused)) && path[shared] == refused[shared] {
				shared++
			}
			if shared > most {
				found, most = nil, shared
			}
			if shared == most {
				found = append(found, extra.pointer)
			}
		}
		suspects = append(suspects, found...)
	}
	slices.Sort(suspects)
	return slices.Compact(suspects)
}
