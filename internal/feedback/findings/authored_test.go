package findings

import "testing"

func TestWhatPeopleWroteInADescription(t *testing.T) {
	const rabbit = "<!-- This is an auto-generated comment: release notes by coderabbit.ai -->\n## Summary by CodeRabbit\n```\nbot\n```\n" +
		"<!-- end of auto-generated comment: release notes by coderabbit.ai -->"
	for text, want := range map[string]string{
		"Mine.\r\n" + rabbit + "\r\nMore.": "Mine.\n\nMore.",
		"Mine.\n<!-- greptile_comment -->\n<h3>Greptile Summary</h3>\n<!-- greptile_failed_comments -->\nbot\n<!-- /greptile_comment -->\nMore.":                                   "Mine.\n\nMore.",
		"Mine.\n<!-- CURSOR_SUMMARY -->\n> bot\n<!-- /CURSOR_SUMMARY -->":                                                                                                          "Mine.",
		"Mine.\n<!-- This is an auto-generated description by cubic. -->\n---\nnever closed":                                                                                       "Mine.",
		"<!-- Macroscope's pull request summary starts here -->\n> <!-- Macroscope's review summary ends here -->\nbot\n<!-- Macroscope's pull request summary ends here -->Mine.": "Mine.",
		"<!-- ELLIPSIS_HIDDEN -->\nbot\n<!-- ELLIPSIS_HIDDEN -->\nMine.":                                                                                                           "Mine.",
		"Mine.\n## Summary by Sourcery\nbot\n### Tests\nbot\n## Notes\nMore.":                                                                                                      "Mine.\n## Notes\nMore.",
		"Mi<!-- a -->ne.\n- One<!-- b\n\n```\nc\n```\nd -->\n> Two<!-- c -->":                                                                                                      "Mine.\n- One\n> Two",
		"<!--\n```\nhidden\n```\n-->Mine.":                                           "Mine.",
		"Mine.\n<!-- a <!-- b -->\nMore.\n<!-- never closed":                         "Mine.\n\nMore.",
		"Write `<!-- CURSOR_SUMMARY -->`:\n```html\n<!-- kept -->\n\n\n\n```\nMore.": "Write `<!-- CURSOR_SUMMARY -->`:\n```html\n<!-- kept -->\n\n\n\n```\nMore.",
		rabbit: "",
	} {
		if got := Authored(text); got != want {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
	}
}
