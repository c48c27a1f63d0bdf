/** The answer of /project/describe. Every field is null for a pull request that the operator does not know. */
interface Task {
  run: string | null;
  task_type: string | null;
  is_draft: boolean | null;
  state: string | null;
  message: string | null;
}

/** What a page asks of the service worker. */
interface Ask {
  kind: "describe" | "commented" | "send" | "track";
  url: string;
}

/** The service worker's answer. `down` means that the operator could not be asked. */
type Answer = { task: Task } | { error: string; down: boolean };

/** What the badge shows. */
interface View {
  state: string;
  title: string;
  text: string;
  action?: "send" | "track";
}
