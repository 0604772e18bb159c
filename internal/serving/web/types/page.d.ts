// What every page is made of.

type Child = Node | string | number | false | null | undefined | Child[];
type Page = (signal: AbortSignal, ...parts: string[]) => Promise<Child>;
