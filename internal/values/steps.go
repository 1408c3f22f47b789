package values

import "slices"

// Parent is the path one step up. The root is its own parent.
func (p Path) Parent() Path { return p[:max(len(p)-1, 0)] }

// Key is the last step, or "" if that is not a map's key.
func (p Path) Key() string {
	if len(p) == 0 {
		return ""
	}
	key, _ := p[len(p)-1].(string)
	return key
}

// UpToList is the path as far as its first list, which is the least that a layer can replace.
func (p Path) UpToList() Path {
	if at := slices.IndexFunc(p, func(step any) bool { _, isIndex := step.(int); return isIndex }); at >= 0 {
		return p[:at]
	}
	return p
}
