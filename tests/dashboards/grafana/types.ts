// Grafana's published types, as they look in JSON: an enum is its value.
import type * as schema from "./node_modules/@grafana/schema";
import type * as barchart from "./node_modules/@grafana/schema/dist/types/raw/composable/barchart/panelcfg/x/BarChartPanelCfg_types.gen";
import type * as stat from "./node_modules/@grafana/schema/dist/types/raw/composable/stat/panelcfg/x/StatPanelCfg_types.gen";
import type * as table from "./node_modules/@grafana/schema/dist/types/raw/composable/table/panelcfg/x/TablePanelCfg_types.gen";
import type * as timeseries from "./node_modules/@grafana/schema/dist/types/raw/composable/timeseries/panelcfg/x/TimeSeriesPanelCfg_types.gen";
import type { DataLink } from "./node_modules/@grafana/data/dist/types/types/dataLink";
import type { GroupingToMatrixTransformerOptions } from "./node_modules/@grafana/data/dist/types/transformations/transformers/groupingToMatrix";
import type { MergeTransformerOptions } from "./node_modules/@grafana/data/dist/types/transformations/transformers/merge";
import type { OrganizeFieldsTransformerOptions } from "./node_modules/@grafana/data/dist/types/transformations/transformers/organize";
import type { SortByTransformerOptions } from "./node_modules/@grafana/data/dist/types/transformations/transformers/sortBy";

type Json<T> = T extends string ? `${T}` : T extends object ? { [K in keyof T]: Json<T[K]> } : T;

// The Prometheus data source adds these to an annotation; the SDK's model has them.
type Prometheus = Partial<Record<"expr" | "step" | "tagKeys" | "titleFormat" | "textFormat", string>> & { useValueForTime?: boolean };

export type Dashboard = Json<
  Omit<schema.Dashboard, "annotations" | "templating" | "panels"> & {
    annotations: { list?: Array<schema.AnnotationQuery & Prometheus> };
    templating: { list: schema.VariableModel[] };
  }
>;
export type Row = Json<schema.RowPanel>;
export type Panel = Json<schema.Panel>;
export type Field = Json<Omit<schema.FieldConfig, "links"> & { links?: DataLink[] }>;
export type Options = Json<{ barchart: barchart.Options; stat: stat.Options; table: table.Options; timeseries: timeseries.Options }>;
export type Custom = Json<{
  barchart: barchart.FieldConfig;
  stat: Record<string, never>;
  table: Partial<table.FieldConfig>;
  timeseries: timeseries.FieldConfig;
}>;
export type Transformation = Json<{
  groupingToMatrix: GroupingToMatrixTransformerOptions;
  merge: MergeTransformerOptions;
  organize: OrganizeFieldsTransformerOptions;
  sortBy: SortByTransformerOptions;
}>;
