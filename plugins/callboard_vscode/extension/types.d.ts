// Short names for the API's types, and the messages that the host and its pages exchange.

// `openapi.d.ts` is generated from the server's OpenAPI document, and is not committed:
// `python tests/services/test_javascript_types.py` writes it.
type Schemas = import("./openapi.js").components["schemas"];

type Agent = Schemas["ListedAgent"];
type AgentDetail = Schemas["AgentDetail"];
type Conversation = Schemas["Conversation"];
type Health = Schemas["Health"];
type Problem = Schemas["Problem"];
type ConversationMessage = Schemas["ConversationMessage"];

type ConversationEvent =
  | ({ event: "conversation" } & Schemas["ConversationDetail"])
  | { event: "text"; run_id: string; text: string }
  | ({ event: "error" } & Problem);

/** A message of the user's, and its reply so far. */
interface Turn extends Pick<
  ConversationMessage,
  "agent" | "reason" | "activity" | "error" | "waiting"
> {
  message: string;
  reply: string;
  notes: string[];
  state: "sending" | NonNullable<ConversationMessage["status"]>;
  run?: string;
}

type Verb = "approve" | "reject" | "cancel" | "resume";

type ToChat =
  | { type: "focus" }
  | { type: "roster"; agents: { id: string; name: string }[]; chosen: string; obstacle: string }
  /** Replaces every turn from this index on. */
  | { type: "turns"; from: number; turns: Turn[]; trouble: string }
  /** Gives back a message that the server did not take. */
  | { type: "unsent"; text: string };

type FromChat =
  | { type: "ready" | "stop" | "retry" }
  | { type: "steer"; run: string; verb: Verb; key?: string }
  | { type: "openRun"; run: string }
  | { type: "choose"; agent: string }
  | { type: "send" | "copy"; text: string }
  | { type: "apply"; code: string; path?: string };

type ToDetails = { agent: AgentDetail; chats: boolean; opens: boolean } | { error: string };
type FromDetails = { type: "ready" | "chat" | "open" };

declare function acquireVsCodeApi(): { postMessage(message: FromChat | FromDetails): void };
