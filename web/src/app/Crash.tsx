import { Bug } from "lucide-react";
import { Component, type ReactNode } from "react";
import { Button } from "@/components/Button";
import { Empty, messageOf } from "@/components/States";

interface Props {
  page: string;
  children: ReactNode;
}

/** Keeps the navigation alive when a page throws, or when its script is gone because the server was upgraded. */
export class Crash extends Component<Props, { error?: unknown }> {
  override state: { error?: unknown } = {};

  static getDerivedStateFromError = (error: unknown) => ({ error });

  override componentDidUpdate(previous: Props) {
    if (this.state.error && previous.page !== this.props.page) this.setState({ error: undefined });
  }

  override render() {
    if (!this.state.error) return this.props.children;
    return (
      <Empty page icon={Bug} title="This page could not be shown" action={<Button onClick={() => location.reload()}>Reload</Button>}>
        {messageOf(this.state.error)}
      </Empty>
    );
  }
}
